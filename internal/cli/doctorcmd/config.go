package doctorcmd

import (
	"fmt"
	"os"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/safety"
)

const mendConfig = "Mend the config; docs/reference describes each field."

func (v *visit) checkConfig(schema *service.ConfigSchema, lintConsole func(*configfile.Config) error) {
	v.report.Section("Config %s", v.config.File)
	faults := v.report.Faults
	var all strings.Builder
	for _, component := range v.config.All() {
		fmt.Fprint(&all, component.Value())
	}
	if unset := configfile.Unset(all.String()); len(unset) > 0 {
		v.report.Fault("these variables are not set, so what needs them is not checked: "+strings.Join(unset, ", "), "Export them, or give a dotenv file with --env-file.")
	}
	for _, finding := range v.lint(schema) {
		v.invalid = true
		v.report.Fault(finding, mendConfig)
	}
	if err := lintConsole(v.config); err != nil {
		v.report.Fault(err.Error(), mendConfig)
	}
	for _, refusal := range safety.Check(v.config) {
		v.report.Fault(fmt.Sprintf("%s is unsafe here: %s", refusal.At, refusal.Harm), refusal.Remedy+".")
	}
	if finding := safety.UnhandledFailures(v.config); finding != "" {
		v.report.Warn(finding, safety.FailuresRemedy)
	}
	if v.report.Faults > faults {
		return
	}
	if obstacle := safety.PackingObstacle(v.config); obstacle != "" {
		v.report.OK("it is valid and safe; batches are not packed, because %s", obstacle)
	} else {
		v.report.OK("it is valid and safe, and batches are packed")
	}
}

func (v *visit) lint(schema *service.ConfigSchema) (findings []string) {
	text, err := os.ReadFile(v.config.File)
	if err != nil {
		return []string{err.Error()}
	}
	lints, err := schema.NewStreamConfigLinter().SetSkipEnvVarCheck(true).LintYAML(text)
	if err != nil {
		return []string{err.Error()}
	}
	for _, lint := range lints {
		findings = append(findings, fmt.Sprintf("%s:%d: %s", v.config.File, lint.Line, lint.What))
	}
	return findings
}

// complete says whether a component has all its variables. checkConfig has named those that it lacks.
func complete(component *configfile.Component) bool {
	_, err := component.FieldsYAML()
	return err == nil
}
