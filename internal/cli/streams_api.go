package cli

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"

	"gopkg.in/yaml.v3"
)

// maskingSecrets wraps the handler of one stream. Benthos answers a GET with the stream's config as it has read it,
// and so with the passwords that the environment has filled in.
func maskingSecrets(stock http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			stock(w, r)
			return
		}
		held := &heldResponse{ResponseWriter: w, status: http.StatusOK}
		stock(held, r)
		body, err := held.body.Bytes(), error(nil)
		if held.status == http.StatusOK {
			body, err = maskStream(body)
		}
		if err != nil { // The error may quote the config.
			http.Error(w, "The stream's config is not shown, because its secrets could not be masked.", http.StatusInternalServerError)
			return
		}
		w.WriteHeader(held.status)
		_, _ = w.Write(body) // It fails only if the client has left.
	}
}

type heldResponse struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (h *heldResponse) WriteHeader(status int)         { h.status = status }
func (h *heldResponse) Write(data []byte) (int, error) { return h.body.Write(data) }

func maskStream(body []byte) ([]byte, error) {
	var stream map[string]any
	if err := yaml.Unmarshal(body, &stream); err != nil { // Unlike package json, this keeps whole numbers whole.
		return nil, err
	}
	config, _ := stream["config"].(map[string]any)
	text, err := schema().NewStreamConfigMarshaller().SetScrubSecrets(true).AnyToYAML(maps.Clone(config))
	if err != nil {
		return nil, err
	}
	var masked map[string]any
	if err := yaml.Unmarshal([]byte(text), &masked); err != nil {
		return nil, err
	}
	for section := range config { // The marshaller adds the sections that only a main config has.
		config[section] = masked[section]
	}
	return json.Marshal(stream)
}
