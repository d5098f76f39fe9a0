package plugin

// TestCredentialsInAddressesAreShownNowhere and TestTheStreamsAPIShowsNoSecret hold this file to Benthos.

import (
	"fmt"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/sirupsen/logrus"

	"github.com/sluice/sluice/internal/telemetry/redact"
)

// RedactLog masks credentials in all that is logged through a log, and through those that are derived from it.
func RedactLog(log *service.Logger) {
	fieldOf(log, "m", "entry").Interface().(*logrus.Entry).Logger.AddHook(redactingHook{})
}

type redactingHook struct{}

func (redactingHook) Levels() []logrus.Level { return logrus.AllLevels }

func (redactingHook) Fire(line *logrus.Entry) error {
	line.Message = redact.Text(line.Message)
	for name, value := range line.Data {
		switch value.(type) {
		case string, error:
			line.Data[name] = redact.Text(fmt.Sprint(value))
		}
	}
	return nil
}

// RedactLints masks credentials in the findings that Benthos's `lint` prints.
func RedactLints(options *service.CLIOptBuilder) {
	fieldOf(options, "opts", "Stderr").Set(reflect.ValueOf(redact.Writer(os.Stderr)))
}

// WrapStreamEndpoint puts a handler before the one that Benthos will register for /streams/{id}. Its path is spelled
// differently for the same reason as ReadyRoute.
func WrapStreamEndpoint(res *service.Resources, wrap func(stock http.HandlerFunc) http.HandlerFunc) error {
	lock := fieldOf(res, "mgr", "apiReg", "handlersMut").Addr().Interface().(*sync.RWMutex)
	handlers := fieldOf(res, "mgr", "apiReg", "handlers").Interface().(map[string]http.HandlerFunc)
	return RegisterEndpoint(res, "/streams/{id:[^/]+}", "As /streams/{id}, with the secrets masked.", wrap(func(w http.ResponseWriter, r *http.Request) {
		lock.RLock()
		stock := handlers["/streams/{id}"]
		lock.RUnlock()
		if stock == nil {
			stock = http.NotFound
		}
		stock(w, r)
	}))
}

var mayHoldAddress = regexp.MustCompile(`(^|_)(urls?|dsn|address|args|args_mapping)$`)

// headerScrubber leaves only media types. A scrubber sees a header's value without its name, and any other may be a key.
const headerScrubber = `root = if this.string().re_match("^(application|text|multipart)/[\\w.+-]+(;.*)?$") { this } else { "xxxxx" }`

// RedactConfigs masks credentials in the addresses of every registered component, wherever Benthos shows a config.
func RedactConfigs() {
	const method = "redact_credentials"
	spec := bloblang.NewPluginSpec().Description("Masks the passwords and tokens in the URLs and DSNs of a text. Any other value stays as it is.")
	bloblang.MustRegisterMethodV2(method, spec, func(*bloblang.ParsedParams) (bloblang.Method, error) {
		return func(value any) (any, error) {
			if text, isText := value.(string); isText {
				return redact.Text(text), nil
			}
			return value, nil
		}, nil
	})
	r := globalRegistry
	for _, component := range slices.Concat(r.InputDocs(), r.ProcessorDocs(), r.OutputDocs(), r.CacheDocs()) {
		setScrubbers(reflect.ValueOf(component.Config.Children), "root = this."+method+"()")
	}
}

// setScrubbers changes a list of fields in place, and so in the registry that shares it.
func setScrubbers(fields reflect.Value, scrubber string) {
	for _, field := range fields.Seq2() {
		switch name := field.FieldByName("Name").String(); {
		case field.FieldByName("IsSecret").Bool():
		case name == "headers" && field.FieldByName("Kind").String() == "map":
			field.FieldByName("Scrubber").SetString(headerScrubber)
		case mayHoldAddress.MatchString(name):
			field.FieldByName("Scrubber").SetString(scrubber)
		}
		setScrubbers(field.FieldByName("Children"), scrubber)
	}
}
