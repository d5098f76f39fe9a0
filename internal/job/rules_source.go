package job

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/poll/sqlsource"
	"github.com/sluice/sluice/internal/rules"
)

// ErrNoQuery says that a processor's rules are not simply the rows of an SQL query.
var ErrNoQuery = errors.New("its rules do not come straight from a sql_poll source with no processors")

// Query gives the database and the query from which the processor polls its rules.
func (r *Rules) Query() (sqlsource.Config, error) {
	noQuery := fmt.Errorf("%s: %w", r, ErrNoQuery)
	source := r.under("source")
	if source.Is(InputKind, "resource") && len(source.Children) == 0 && len(source.targets()) == 1 {
		source = source.targets()[0]
	}
	if !source.Is(InputKind, "sql_poll") || len(source.Children) > 0 {
		return sqlsource.Config{}, noQuery
	}
	if err := source.Check("driver", "dsn", "query", "args_mapping"); err != nil {
		return sqlsource.Config{}, err
	}
	opened, err := source.input.Poll.Open()
	if err != nil {
		return sqlsource.Config{}, fmt.Errorf("%s: %w", source, err)
	}
	defer opened.Close()
	query, isWhole := opened.(*sqlsource.Query) // A source with a cursor gives only the rows that have changed.
	if !isWhole {
		return sqlsource.Config{}, noQuery
	}
	return query.Config(), nil
}

// Env gives the tables and secrets that the processor's rules may name.
func (r *Rules) Env() rules.Env { return r.settings.Env() }

// EnvWithoutSecrets is Env with a stand-in for each secret, whose variable may be unset. It serves to check rules.
func (r *Rules) EnvWithoutSecrets() rules.Env { return r.settings.WithoutSecrets().Env() }
