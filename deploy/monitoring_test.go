package deploy_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	_ "github.com/sluice/sluice" // whose components declare the metrics
	"github.com/sluice/sluice/internal/telemetry"
)

var (
	legendLabel = regexp.MustCompile(`(?:\{\{|\$labels\.)(\w+)`)
	labelList   = regexp.MustCompile(`\b(?:by|on) \([^)]*\)|\{[^}]*\}`)
	notAName    = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|\w+ ?\(|\b(?:by|on|and|or|unless|offset|sum|min|max|count|count_values|group_left)\b|\b\d\w*`)
	alertName   = regexp.MustCompile(`Sluice\w+`)
	word        = regexp.MustCompile(`[\w:]+`)
)

func names(query string) []string {
	return word.FindAllString(notAName.ReplaceAllString(query, " "), -1)
}

// served gives the labels of each series that a scrape can hold, but for job and instance.
func served() map[string][]string {
	series := map[string][]string{"up": nil, "process_cpu_seconds_total": nil, "process_resident_memory_bytes": nil, "process_start_time_seconds": nil}
	for _, metric := range telemetry.Catalog() {
		labels := slices.Concat(metric.Labels, []string{"label", "path", "stream"})
		if metric.Kind == telemetry.KindTimer {
			series[metric.Name+"_sum"], series[metric.Name+"_count"], series[metric.Name+"_bucket"] = labels, labels, append(labels, "le")
		} else {
			series[metric.Name] = labels
		}
	}
	return series
}

// assertServed checks a query, and the text that shows its labels.
func assertServed(t *testing.T, series map[string][]string, query, text string) {
	t.Helper()
	labels := []string{"job", "instance"}
	metrics := names(labelList.ReplaceAllString(query, " "))
	assert.NotEmpty(t, metrics, query)
	for _, metric := range metrics {
		own, exists := series[metric]
		assert.True(t, exists, "no metric is called %s, in %s", metric, query)
		labels = append(labels, own...)
	}
	for _, list := range labelList.FindAllString(query, -1) {
		assert.Subset(t, labels, names(list), query)
	}
	for _, match := range legendLabel.FindAllStringSubmatch(text, -1) {
		assert.Contains(t, labels, match[1], text)
	}
}

func TestTheAlertsNameOnlyMetricsAndLabelsThatExist(t *testing.T) {
	text, err := os.ReadFile("alerts.yaml")
	require.NoError(t, err)
	manual, err := os.ReadFile("../docs/metrics.md")
	require.NoError(t, err)
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Record, Expr string
				Annotations         struct{ Summary, Description string }
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &file))
	require.NotEmpty(t, file.Groups[0].Rules)
	series, earlier := served(), []string{}
	series["ALERTS"] = []string{"alertname", "alertstate"}
	for _, rule := range file.Groups[0].Rules {
		assertServed(t, series, rule.Expr, rule.Annotations.Summary+rule.Annotations.Description)
		assert.Subset(t, earlier, alertName.FindAllString(rule.Expr, -1), "%s reads an alert that is evaluated after it", rule.Alert)
		if rule.Record != "" {
			level, _, _ := strings.Cut(rule.Record, ":") // By Prometheus's convention, it lists the labels.
			series[rule.Record] = strings.Split(level, "_")
			continue
		}
		earlier = append(earlier, rule.Alert)
		assert.True(t, regexp.MustCompile("`"+rule.Alert+"`").Match(manual), "docs/metrics.md does not list %s", rule.Alert)
	}
}

func TestTheDashboardNamesOnlyMetricsAndLabelsThatExist(t *testing.T) {
	text, err := os.ReadFile("grafana.json")
	require.NoError(t, err)
	var dashboard struct {
		Panels []struct {
			Type    string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, json.Unmarshal(text, &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		assert.Equal(t, panel.Type == "row", len(panel.Targets) == 0)
		for _, target := range panel.Targets {
			assertServed(t, served(), target.Expr, target.LegendFormat)
		}
	}
	for _, name := range regexp.MustCompile(`sluice_\w+`).FindAllString(string(text), -1) { // in its variables too
		assert.Contains(t, served(), name)
	}
}
