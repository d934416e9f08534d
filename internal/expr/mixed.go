package expr

import (
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

type binary func(x, y ref.Val) ref.Val

var numericOperators = map[string]binary{
	operators.Add:           method(traits.Adder.Add),
	operators.Subtract:      method(traits.Subtractor.Subtract),
	operators.Multiply:      method(traits.Multiplier.Multiply),
	operators.Divide:        method(traits.Divider.Divide),
	operators.Modulo:        method(traits.Modder.Modulo),
	operators.Less:          ordered(func(order types.Int) bool { return order < 0 }),
	operators.LessEquals:    ordered(func(order types.Int) bool { return order <= 0 }),
	operators.Greater:       ordered(func(order types.Int) bool { return order > 0 }),
	operators.GreaterEquals: ordered(func(order types.Int) bool { return order >= 0 }),
	operators.Equals:        types.Equal,
	operators.NotEquals:     func(x, y ref.Val) ref.Val { return types.Bool(types.Equal(x, y) != types.True) },
}

func method[T any](m func(T, ref.Val) ref.Val) binary {
	return func(x, y ref.Val) ref.Val {
		if receiver, ok := x.(T); ok {
			return m(receiver, y)
		}
		return types.MaybeNoSuchOverloadErr(x)
	}
}

func ordered(holds func(types.Int) bool) binary {
	compare := method(traits.Comparer.Compare)
	return func(x, y ref.Val) ref.Val {
		result := compare(x, y)
		if order, ok := result.(types.Int); ok {
			return types.Bool(holds(order))
		}
		return result
	}
}

// mixNumbers widens an integer that meets a decimal where the checker could not see it coming: beside an
// untyped value, or an xsd:integer too large for 64 bits. CEL dispatches on the left operand alone.
func mixNumbers(checked *ast.AST) cel.ProgramOption {
	return cel.CustomDecorator(func(i interpreter.Interpretable) (interpreter.Interpretable, error) {
		call, ok := i.(interpreter.InterpretableCall)
		if !ok || numericOperators[call.Function()] == nil {
			return i, nil
		}
		if left := checked.GetType(call.Args()[0].ID()).Kind(); left != types.IntKind && left != types.DynKind {
			return i, nil
		}
		apply := numericOperators[call.Function()]
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
			if args[0].Type() == types.IntType && args[1].Type() == decimalType {
				return apply(toDecimal(args[0]), args[1])
			}
			return apply(args[0], args[1])
		}), nil
	})
}
