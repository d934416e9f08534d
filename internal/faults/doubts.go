package faults

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// bareWord matches a quoted text or a name with what is selected from it. The group is the name.
var bareWord = regexp.MustCompile(`'[^']*'|"[^"]*"|(?:result\.)?([\pL_][\pL\pN_]*)[.?\pL\pN_]*`)

// Doubts returns warnings about the rule at index i, which loads but may not do what its author means.
func (s Set) Doubts(rules []Rule, i int, operations []*service.Operation) (warnings []string) {
	source := fmt.Sprint(rules[i].When)
	var spared, optional []string
	for _, op := range operations {
		holds := slices.ContainsFunc(s[op.Name], func(r rule) bool { return r.number == i+1 })
		for _, match := range bareWord.FindAllStringSubmatch(source, -1) {
			switch f := cmp.Or(op.Output, schema.NewRecord()).Field(match[1]); {
			case f == nil:
			case !holds && !slices.Contains(spared, op.Name):
				spared = append(spared, op.Name)
			case holds && f.Optional && !f.Repeated && !strings.Contains(source, "has(") && !slices.Contains(optional, f.Name):
				optional = append(optional, f.Name)
			}
		}
	}
	if spared != nil {
		warnings = append(warnings, "the rule does not hold for "+strings.Join(spared, ", ")+", whose replies have only some of its fields; split it in two")
	}
	for _, name := range optional {
		warnings = append(warnings, fmt.Sprintf("a reply may lack %s, and then this fails with the outcome unknown; write has(result.%[1]s) && ... or result.?%[1]s.orValue(...)", name))
	}
	return warnings
}
