// Package cli is the distribution: the stock Benthos command line with Sluice's components, commands and defaults.
package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	_ "github.com/redpanda-data/benthos/v4/public/components/io" // the stock components
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"
	"github.com/redpanda-data/benthos/v4/public/service"

	_ "github.com/sluice/sluice" // our components
	"github.com/sluice/sluice/internal/plugin"
	"github.com/sluice/sluice/internal/telemetry/promexport"
	"github.com/sluice/sluice/internal/telemetry/redact"
)

const defaultConfig = "/etc/sluice/config.yaml"

// Main runs a command line, whose first word is the program's name, and gives its exit code.
func Main(ctx context.Context, args []string) int {
	tuneGC()
	plugin.GuardOutputs()
	plugin.RedactConfigs()
	p := &process{readMetric: promexport.Register()}
	p.ctx, p.close = context.WithCancel(ctx)
	defer p.close()

	commands := Commands()
	options := []service.CLIOptFunc{
		service.CLIOptSetArgs(flagsFirst(commands, args)...),
		service.CLIOptSetBinaryName("sluice"),
		service.CLIOptSetProductName("Sluice"),
		service.CLIOptSetDocumentationURL(manualURL),
		service.CLIOptSetVersion(buildStamp()),
		service.CLIOptSetDefaultConfigPaths(defaultConfig),
		service.CLIOptSetMainSchemaFrom(schema),
		service.CLIOptCustomRunFlags(nil, p.flagsParsed),
		service.CLIOptSetEnvVarLookup(p.variables.lookUp),
		service.CLIOptOnLoggerInit(plugin.RedactLog),
		service.CLIOptOnConfigParse(p.configParsed),
		service.CLIOptOnStreamStart(p.streamStarted),
	}
	if slices.Contains(args, "lint") { // Other commands may log there, and a wrapped terminal would lose its colours.
		options = append(options, plugin.RedactLints)
	}
	for _, command := range commands {
		options = append(options, service.CLIOptAddCommand(command))
	}
	code, err := service.RunCLIToCode(p.ctx, options...)
	if err == nil {
		err = p.finish(code)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, redact.Text(err.Error()))
		return max(code, 1)
	}
	return code
}

// schema gives the top-level fields of a config.
func schema() *service.ConfigSchema {
	s := service.GlobalEnvironment().FullConfigSchema(buildStamp()).Field(consoleField())
	// Benthos listens on every interface, and its streams API takes configs from anyone who can reach it.
	s.SetFieldDefault("127.0.0.1:4195", "http", "address")
	s.SetFieldDefault(map[string]any{"@service": "sluice"}, "logger", "static_fields")
	return s
}
