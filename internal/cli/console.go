package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/sluice/sluice/internal/configfile"
	"github.com/sluice/sluice/internal/console"
	"github.com/sluice/sluice/internal/fieldspec"
	"github.com/sluice/sluice/internal/promexport"
	"github.com/sluice/sluice/internal/stage"
)

func consoleField() *service.ConfigField {
	return service.NewObjectField("console",
		service.NewBoolField("enabled").
			Description("Whether to serve the console. It is also off when `http.enabled` is false.").
			Default(true),
		service.NewStringField("address").
			Description("Where to listen. Any address but loopback needs a `password`. If it is taken, the console takes a free port on loopback, which the log names.").
			Default(console.DefaultAddress),
		fieldspec.Secret("password").
			Description("Asked of every visitor, with any user name. At least 12 characters.").
			Default(""),
	).Description("A web page that shows this process at work, and tries rules on a record. It changes nothing.")
}

// lintConsole gives the error with which startConsole would refuse the config.
func lintConsole(config *configfile.Config) error {
	isOff := func(section *configfile.Component) bool {
		return section.Text("enabled") != "" && !section.Flag("enabled")
	}
	section := config.Section("console")
	address := cmp.Or(section.Text("address"), console.DefaultAddress)
	if isOff(section) || isOff(config.Section("http")) || len(configfile.Unset(address)) > 0 {
		return nil
	}
	if err := (console.Config{Address: address, Password: section.Text("password")}).Check(); err != nil {
		return fmt.Errorf("%s: %w", config.File, err)
	}
	return nil
}

// startConsole gives the console a port of its own, so that opening metrics and probes to the network leaves it shut.
func (p *process) startConsole(conf *service.ParsedConfig) error {
	serving, httpErr := conf.FieldBool("http", "enabled")
	enabled, enabledErr := conf.FieldBool("console", "enabled")
	address, addressErr := conf.FieldString("console", "address")
	password, passwordErr := conf.FieldString("console", "password")
	if err := errors.Join(httpErr, enabledErr, addressErr, passwordErr); err != nil || !serving || !enabled {
		return err
	}
	version, _ := buildStamp()
	_, err := console.Start(p.ctx, console.Config{Address: address, Password: password}, console.Process{
		Version: version,
		Stages:  stage.All,
		Waits:   func() []string { return p.ready.report().WaitingFor },
		Metric:  promexport.Read,
	}, conf.Resources().Logger())
	return err
}
