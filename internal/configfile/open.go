package configfile

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// Parsed gives the component's fields as its constructor would get them, with their defaults but with no resources.
func (c *Component) Parsed() (*service.ParsedConfig, error) {
	spec, fields, err := c.specAndFields()
	if err != nil {
		return nil, err
	}
	conf, err := spec.ParseYAML(fields, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c, err)
	}
	return conf, nil
}

// Open is Parsed with the resources that the component needs, which run until stop is called. It does not build the
// component. The result's Resources are those to give a constructor; they bear the component's label and write to log.
func (c *Component) Open(log *slog.Logger) (conf *service.ParsedConfig, stop func(), err error) {
	spec, fields, err := c.specAndFields()
	if err != nil {
		return nil, nil, err
	}
	// Only a constructor is handed fields that are bound to resources, so an input with the same spec stands in.
	env, built := service.NewEnvironment(), make(chan *service.ParsedConfig, 1)
	err = env.RegisterInput(standInName, spec, func(conf *service.ParsedConfig, _ *service.Resources) (service.Input, error) {
		built <- conf
		return standIn{}, nil
	})
	if err != nil {
		return nil, nil, err
	}
	text, err := c.standInConfig(fields)
	if err != nil {
		return nil, nil, err
	}
	builder := env.NewStreamBuilder()
	builder.DisableLinting()
	if err := builder.SetYAML(text); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", c, err)
	}
	builder.SetLogger(log)
	stream, err := builder.Build()
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", c, err)
	}
	ended := make(chan error, 1)
	go func() { ended <- stream.Run(context.Background()) }()
	select {
	case conf := <-built:
		return conf, func() { stopBriefly(stream) }, nil
	case err := <-ended:
		return nil, nil, fmt.Errorf("%s: %w", c, err)
	}
}

// stopBriefly does not wait for an input resource that has read ahead: nobody will acknowledge its message.
func stopBriefly(stream *service.Stream) {
	const patience = 500 * time.Millisecond
	stopped := make(chan error, 1)
	go func() { stopped <- stream.StopWithin(patience) }()
	select {
	case <-stopped:
	case <-time.After(patience):
	}
}

const standInName = "sluice_stand_in"

// standIn is an input that never connects.
type standIn struct{ service.Input }

func (standIn) Connect(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func (standIn) Close(context.Context) error { return nil }

func (c *Component) specAndFields() (*service.ConfigSpec, string, error) {
	spec := service.NewConfigSpec()
	if spec.EncodeJSON(specJSON(c.Kind, c.Name)) != nil {
		return nil, "", fmt.Errorf("%s: there is no such %s", c, c.Kind)
	}
	fields, err := c.FieldsYAML()
	return spec, fields, err
}

// standInConfig gives a config with the component's stand-in and the resources that it needs.
func (c *Component) standInConfig(fields string) (string, error) {
	var parsed yaml.Node
	if err := yaml.Unmarshal([]byte(fields), &parsed); err != nil {
		return "", err
	}
	config := map[string]any{
		"input":   map[string]any{"label": c.Label, standInName: parsed.Content[0]},
		"output":  map[string]any{"type": "drop"},
		"metrics": map[string]any{"type": "none"},
	}
	for _, resource := range c.Needs() {
		if _, err := resource.YAML(); err != nil {
			return "", err
		}
		earlier, _ := config[resource.Kind.resourcesField()].([]*yaml.Node)
		config[resource.Kind.resourcesField()] = append(earlier, resource.node)
	}
	text, err := yaml.Marshal(config)
	return escapeVariables(string(text)), err
}

// Needs lists the resources that the component uses, directly or through other resources.
func (c *Component) Needs() []*Component {
	users := []*Component{c}
	for i := 0; i < len(users); i++ {
		for _, resource := range c.config.Resources {
			if !slices.Contains(users, resource) && users[i].uses(resource) {
				users = append(users, resource)
			}
		}
	}
	return users[1:]
}

func (c *Component) uses(resource *Component) bool {
	if resource.Kind == Cache || resource.Kind == RateLimit { // any text field may name one
		return mentions(c.node, resource.Label)
	}
	return slices.ContainsFunc(c.Tree(), func(inner *Component) bool { return slices.Contains(inner.Targets(), resource) })
}

func mentions(node *yaml.Node, text string) bool {
	if node == nil {
		return false
	}
	for i, inner := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if !isKey && mentions(inner, text) {
			return true
		}
	}
	return node.Kind == yaml.ScalarNode && node.Value == text
}
