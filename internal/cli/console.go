package cli

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/console"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/plugin"
)

func consoleField() *service.ConfigField {
	return service.NewObjectField("console",
		service.NewBoolField("enabled").
			Description("Whether to serve the console. It is also off when `http.enabled` is false.").
			Default(true),
		service.NewStringField("address").
			Description("Where to listen. Any address but loopback needs a `password`. If it is taken, the console takes a free port on loopback, which the log names.").
			Default(console.DefaultAddress),
		plugin.SecretField("password").
			Description("Asked of every visitor, with any user name. At least 12 characters.").
			Default(""),
	).Description("A web page that shows this process at work, and tries rules on a record. It changes nothing.")
}

// startConsole gives the console a port of its own, so that opening metrics and probes to the network leaves it shut.
func (p *process) startConsole(main *job.Job) error {
	config, enabled := main.Console()
	if !enabled {
		return nil
	}
	version, _ := buildStamp()
	_, err := console.Start(p.ctx, config, console.Process{
		Version:    version,
		Processors: p.runtime.Rules,
		Waits:      func() []string { return p.ready.report().WaitingFor },
		Metric:     p.readMetric,
	}, p.res.Logger())
	return err
}
