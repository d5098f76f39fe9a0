package doctorcmd

import (
	"fmt"
	"os"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/job"
)

const mendConfig = "Mend the config; docs/reference describes each field."

func (v *visit) checkConfig(schema *service.ConfigSchema) {
	v.report.Section("Config %s", v.job.File)
	faults := v.report.Faults
	if unset := v.job.UnsetVariables(); len(unset) > 0 {
		v.report.Fault("these variables are not set, so what needs them is not checked: "+strings.Join(unset, ", "), "Export them, or give a dotenv file with --env-file.")
	}
	v.invalid = len(v.job.SourceFaults()) > 0
	for _, finding := range v.lint(schema) {
		v.invalid = true
		v.report.Fault(finding, mendConfig)
	}
	for _, err := range v.job.Faults(true) {
		v.report.Fault(err.Error(), mendConfig)
	}
	for _, unsafe := range v.job.Unsafe() {
		v.report.Fault(fmt.Sprintf("%s is unsafe here: %s", unsafe.At, unsafe.Harm), unsafe.Remedy+".")
	}
	if v.report.Faults > faults {
		return
	}
	if obstacle := v.job.PackingObstacle(); obstacle != "" {
		v.report.OK("it is valid and safe; batches are not packed, because %s", obstacle)
	} else {
		v.report.OK("it is valid and safe, and batches are packed")
	}
}

func (v *visit) lint(schema *service.ConfigSchema) (findings []string) {
	text, err := os.ReadFile(v.job.File)
	if err != nil {
		return []string{err.Error()}
	}
	lints, err := schema.NewStreamConfigLinter().SetSkipEnvVarCheck(true).LintYAML(text)
	if err != nil {
		return []string{err.Error()}
	}
	for _, lint := range lints {
		findings = append(findings, fmt.Sprintf("%s:%d: %s", v.job.File, lint.Line, lint.What))
	}
	return findings
}

// isSound says whether a component has all its variables and no faulty field. Otherwise checkConfig has said what is wrong.
func isSound(component *job.Component) bool { return component.Check() == nil }
