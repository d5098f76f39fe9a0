package rules

import "github.com/sluice/sluice/internal/rules/program"

// Field is a field of the record's value that a rule names.
type Field = program.Field

// FieldsOf lists the fields that a rule names as this.user.id or this["user-id"], sorted by label. A disabled rule names
// none. It compiles the rule again, since the rules of a ruleset share their paths.
func FieldsOf(r Rule, env Env) ([]Field, error) {
	compiler := program.NewCompiler(&env)
	if faults := (&rule{Rule: &r}).compile(compiler); len(faults) > 0 {
		return nil, faults
	}
	return compiler.Fields(), nil
}
