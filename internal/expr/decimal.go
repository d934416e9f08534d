package expr

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/cockroachdb/apd/v3"
)

const (
	// widen is the function that the compiler puts around a number beside a decimal.
	widen = "@decimal"
	// quotientDigits is the precision of a division, the one operation that cannot be exact.
	quotientDigits = 34
	maxDigits      = 1000
)

var decimalType = types.NewObjectType("decimal", traits.AdderType, traits.SubtractorType, traits.MultiplierType,
	traits.DividerType, traits.ModderType, traits.NegatorType, traits.ComparerType)

func decimalFunctions() []cel.EnvOption {
	d, pair := []*cel.Type{decimalType}, []*cel.Type{decimalType, decimalType}
	from := func(name string, sources ...*cel.Type) cel.EnvOption {
		overloads := []cel.FunctionOpt{cel.SingletonUnaryBinding(toDecimal)}
		for _, t := range sources {
			overloads = append(overloads, cel.Overload(name+"_"+t.String(), []*cel.Type{t}, decimalType))
		}
		return cel.Function(name, overloads...)
	}
	to := func(name string, t *cel.Type) cel.EnvOption {
		return cel.Function(name, cel.Overload("decimal_to_"+name, d, t, cel.UnaryBinding(func(v ref.Val) ref.Val { return v.ConvertToType(t) })))
	}
	options := []cel.EnvOption{
		from(widen, cel.IntType, cel.UintType, cel.DoubleType, decimalType),
		from("decimal", cel.IntType, cel.UintType, cel.DoubleType, decimalType, cel.StringType),
		to("string", cel.StringType), to("int", cel.IntType), to("double", cel.DoubleType),
		cel.Function(operators.Negate, cel.Overload("negate_decimal", d, decimalType)),
		cel.Function("round", cel.Overload("round_decimal", []*cel.Type{decimalType, cel.IntType}, decimalType, cel.BinaryBinding(round))),
		cel.Function("sum", cel.SingletonUnaryBinding(sum),
			cel.Overload("sum_decimal", []*cel.Type{cel.ListType(decimalType)}, decimalType),
			cel.Overload("sum_int", []*cel.Type{cel.ListType(cel.IntType)}, decimalType)),
	}
	for _, op := range []string{operators.Add, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo} {
		options = append(options, cel.Function(op, cel.Overload(op+"decimal", pair, decimalType)))
	}
	for _, op := range []string{operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals} {
		options = append(options, cel.Function(op, cel.Overload(op+"decimal", pair, cel.BoolType)))
	}
	return options
}

// decimal is an exact number as a CEL value.
type decimal struct{ n *apd.Decimal }

func parseDecimal(text string) ref.Val {
	if len(text) <= maxDigits {
		if n, _, err := apd.NewFromString(strings.TrimSpace(text)); err == nil && n.Form == apd.Finite && max(n.Exponent, -n.Exponent) <= maxDigits {
			return decimal{n}
		}
	}
	return types.NewErr("%.40q is not a finite number of up to %d digits", text, maxDigits)
}

func toDecimal(v ref.Val) ref.Val {
	switch n := v.(type) {
	case decimal:
		return n
	case types.Int:
		return decimal{apd.New(int64(n), 0)}
	case types.Uint, types.Double, types.String:
		return parseDecimal(fmt.Sprint(n.Value()))
	}
	return types.ValOrErr(v, "expected a number, got %s", v.Type().TypeName())
}

func (d decimal) text() string {
	if d.n.IsZero() {
		return strings.TrimPrefix(d.n.Text('f'), "-")
	}
	return d.n.Text('f')
}

func (d decimal) Type() ref.Type { return decimalType }
func (d decimal) Value() any     { return d.n }

func (d decimal) ConvertToNative(t reflect.Type) (any, error) {
	return nil, fmt.Errorf("a decimal is no %s", t)
}

func (d decimal) ConvertToType(t ref.Type) ref.Val {
	switch t {
	case types.StringType:
		return types.String(d.text())
	case types.DoubleType:
		return types.String(d.text()).ConvertToType(t)
	case types.IntType:
		whole, _, _ := strings.Cut(d.text(), ".")
		if n, err := strconv.ParseInt(whole, 10, 64); err == nil {
			return types.Int(n)
		}
	case types.TypeType:
		return decimalType
	}
	return types.NewErr("%.40s does not convert to %s", d.text(), t.TypeName())
}

func (d decimal) Equal(other ref.Val) ref.Val {
	return types.Bool(other.Type() != types.StringType && d.Compare(other) == types.IntZero)
}

func (d decimal) Compare(other ref.Val) ref.Val {
	o := toDecimal(other)
	if n, ok := o.(decimal); ok {
		return types.Int(d.n.Cmp(n.n))
	}
	return o
}

// operation is a method of apd.Context.
type operation func(c *apd.Context, result, x, y *apd.Decimal) (apd.Condition, error)

// apply computes with a precision of that many digits. Zero means exactly.
func (d decimal) apply(op operation, digits uint32, other ref.Val) ref.Val {
	o := toDecimal(other)
	n, ok := o.(decimal)
	if !ok {
		return o
	}
	result := new(apd.Decimal)
	if _, err := op(apd.BaseContext.WithPrecision(digits), result, d.n, n.n); err != nil {
		return types.WrapErr(err)
	}
	return decimal{result}
}

func (d decimal) Add(o ref.Val) ref.Val      { return d.apply((*apd.Context).Add, 0, o) }
func (d decimal) Subtract(o ref.Val) ref.Val { return d.apply((*apd.Context).Sub, 0, o) }
func (d decimal) Multiply(o ref.Val) ref.Val { return d.apply((*apd.Context).Mul, 0, o) }
func (d decimal) Modulo(o ref.Val) ref.Val   { return d.apply((*apd.Context).Rem, 4*maxDigits, o) }
func (d decimal) Negate() ref.Val            { return decimal{new(apd.Decimal).Neg(d.n)} }

func (d decimal) Divide(o ref.Val) ref.Val {
	result := d.apply((*apd.Context).Quo, uint32(max(quotientDigits, 2*d.n.NumDigits())), o)
	if q, ok := result.(decimal); ok {
		q.n.Reduce(q.n)
	}
	return result
}

// round rounds to a number of places after the point, halves away from zero.
func round(x, places ref.Val) ref.Val {
	d, isDecimal := x.(decimal)
	n, isInt := places.(types.Int)
	if !isDecimal || !isInt || max(n, -n) > maxDigits {
		return types.NewErr("round takes a number and up to %d places", maxDigits)
	}
	result := new(apd.Decimal)
	if _, err := apd.BaseContext.WithPrecision(4*maxDigits).Quantize(result, d.n, int32(-n)); err != nil {
		return types.WrapErr(err)
	}
	return decimal{result}
}

func sum(list ref.Val) ref.Val {
	items, ok := list.(traits.Lister)
	if !ok {
		return types.MaybeNoSuchOverloadErr(list)
	}
	total := toDecimal(types.IntZero)
	for it := items.Iterator(); it.HasNext() == types.True && !types.IsError(total); {
		total = total.(decimal).Add(it.Next())
	}
	return total
}
