package expr

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/sluice/sluice/schema"
)

var recordType = types.NewObjectType("record", traits.IndexerType, traits.FieldTesterType)

// toCEL returns the value of a field. name is for the error if there is none.
func toCEL(name string, f *schema.Field, v schema.Value) ref.Val {
	item, isList := f.Item()
	switch kind := v.Kind(); {
	case kind == schema.Absent && !f.Repeated && f.Type.Kind == schema.Record:
		return absentRecord{record{t: f.Type}, name}
	case kind == schema.Absent && !f.Repeated:
		return absent(name)
	case kind == schema.Null && !f.Nillable && !f.Optional && f.Type.Kind != schema.Any:
		return types.NewErr("%s should be %s, but is null", name, f.Type)
	case kind == schema.Null:
		return types.NullValue
	case kind == schema.Absent, kind == schema.List:
		if !isList {
			item = *f
		}
		items := make([]ref.Val, 0, v.Len())
		for one := range v.Items() {
			items = append(items, toCEL(name, &item, one))
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	case kind == schema.Record:
		return record{f.Type, v}
	case f.Type.Kind == schema.String, kind == schema.String && f.Type.Kind == schema.Any:
		return types.String(v.Text())
	case kind == schema.String:
		return types.NewErr("%s should be %s, but is %.40q", name, f.Type, v.Text())
	case kind == schema.Boolean:
		return types.Bool(v.Text() == "true")
	case kind == schema.Integer && f.Type.Kind != schema.Decimal && f.Type.Kind != schema.Float:
		if n, err := strconv.ParseInt(v.Text(), 10, 64); err == nil {
			return types.Int(n)
		}
	}
	return parseDecimal(v.Text())
}

func fromCEL(v ref.Val) (schema.Value, error) {
	switch v := v.(type) {
	case *types.Err:
		return schema.Value{}, v
	case *types.Optional:
		if !v.HasValue() {
			return schema.Value{}, nil
		}
		return fromCEL(v.GetValue())
	case absentRecord:
		return fromCEL(absent(v.name))
	case record:
		return v.value, nil
	case decimal:
		return schema.Builtin("decimal").Parse(v.text())
	case types.Null:
		return schema.NullValue(), nil
	case types.Bool:
		return schema.BoolValue(bool(v)), nil
	case types.Int:
		return schema.IntValue(int64(v)), nil
	case types.Uint:
		return schema.Builtin("integer").Parse(strconv.FormatUint(uint64(v), 10))
	case types.Double:
		return schema.Builtin("double").Parse(strings.Replace(strconv.FormatFloat(float64(v), 'g', -1, 64), "Inf", "INF", 1))
	case types.String:
		return schema.StringValue(string(v)), nil
	case types.Bytes:
		return schema.StringValue(base64.StdEncoding.EncodeToString(v)), nil
	case types.Timestamp:
		return schema.StringValue(v.Format(time.RFC3339Nano)), nil
	case types.Duration:
		return schema.StringValue(strings.Replace("PT"+strconv.FormatFloat(v.Seconds(), 'f', -1, 64)+"S", "PT-", "-PT", 1)), nil
	case traits.Mapper:
		return fromMap(v)
	case traits.Lister:
		var items []schema.Value
		for it := v.Iterator(); it.HasNext() == types.True; {
			item, err := fromCEL(it.Next())
			if err != nil {
				return item, err
			}
			items = append(items, item)
		}
		return schema.ListValue(items...), nil
	}
	return schema.Value{}, fmt.Errorf("a %s cannot be a field's value", v.Type().TypeName())
}

func fromMap(m traits.Mapper) (schema.Value, error) {
	var members []schema.Member
	for it := m.Iterator(); it.HasNext() == types.True; {
		key := it.Next()
		v, err := fromCEL(m.Get(key))
		if err != nil {
			return v, err
		}
		members = append(members, schema.Member{Name: fmt.Sprint(key.Value()), Value: v})
	}
	slices.SortFunc(members, func(a, b schema.Member) int { return strings.Compare(a.Name, b.Name) })
	return schema.RecordValue(members...), nil
}

// record is a record as a CEL value. Its members are converted when they are read.
type record struct {
	t     *schema.Type
	value schema.Value
}

func (r record) Type() ref.Type { return recordType }
func (r record) Value() any     { return r.value }

func (r record) ConvertToNative(t reflect.Type) (any, error) {
	return nil, fmt.Errorf("a record is no %s", t)
}

func (r record) ConvertToType(t ref.Type) ref.Val {
	if t == types.TypeType {
		return recordType
	}
	return types.NewErr("a record does not convert to %s", t.TypeName())
}

func (r record) Equal(other ref.Val) ref.Val {
	if missing, ok := other.(absentRecord); ok {
		return absent(missing.name)
	}
	o, ok := other.(record)
	return types.Bool(ok && r.value.Equal(o.value))
}

func (r record) Get(key ref.Val) ref.Val {
	name := fmt.Sprint(key.Value())
	f := r.t.Field(name)
	if f == nil {
		f = &schema.Field{Type: schema.Builtin("anyType")}
	}
	return toCEL(name, f, r.value.Get(name))
}

// IsSet counts a nil element as not set, so that a.?b and has(a.b) guard against both ways of having no value.
func (r record) IsSet(key ref.Val) ref.Val {
	return types.Bool(r.value.Get(fmt.Sprint(key.Value())).Kind() > schema.Null)
}

// absentRecord is an optional record that is not there, or the result of a step that was skipped. Only
// a.?b and has(a.b) may look into it.
type absentRecord struct {
	record
	name string
}

func (a absentRecord) Get(ref.Val) ref.Val   { return absent(a.name) }
func (a absentRecord) Equal(ref.Val) ref.Val { return absent(a.name) }

func absent(name string) ref.Val { return types.NewErr("%s is absent", name) }
