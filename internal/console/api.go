package console

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/rules"
)

//go:embed web
var embedded embed.FS

// stateLife makes any number of open pages cost as much as one or two.
const stateLife = 900 * time.Millisecond

// api answers the page's calls. Their JSON is no interface for other programs: it changes with the page.
type api struct {
	process Process
	started time.Time
	history *history
	trying  chan struct{} // one try at a time, so that the playground never takes more than a core

	mu       sync.Mutex
	cached   []byte
	cachedAt time.Time
}

func newAPI(process Process) *api {
	return &api{process: process, started: time.Now(), history: newHistory(process.Metric), trying: make(chan struct{}, 1)}
}

func (a *api) routes() http.Handler {
	web, _ := fs.Sub(embedded, "web") // fails only on a malformed name
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(web))
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /api/state":                         a.serveState,
		"GET /api/history":                       a.serveHistory,
		"GET /api/processors/{processor}/rules":  a.withProcessor(serveRules),
		"POST /api/processors/{processor}/tries": a.withProcessor(a.serveTry),
	} {
		mux.Handle(pattern, ownPageOnly(handler))
	}
	return mux
}

func (a *api) serveState(w http.ResponseWriter, _ *http.Request) {
	a.mu.Lock()
	if time.Since(a.cachedAt) > stateLife {
		a.cached, a.cachedAt = encode(a.state()), time.Now()
	}
	body := a.cached
	a.mu.Unlock()
	reply(w, body)
}

func (a *api) serveHistory(w http.ResponseWriter, r *http.Request) {
	after, _ := strconv.ParseInt(r.FormValue("after"), 10, 64) // absent, it is all of it
	reply(w, encode(a.history.after(after)))
}

func serveRules(w http.ResponseWriter, _ *http.Request, s *liverules.Processor) {
	reply(w, encode(append([]rules.Rule{}, s.View().Rules...)))
}

func (a *api) withProcessor(serve func(http.ResponseWriter, *http.Request, *liverules.Processor)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		processors := a.process.Processors()
		i, err := strconv.Atoi(r.PathValue("processor"))
		if err != nil || i < 0 || i >= len(processors) {
			http.Error(w, "No such rules processor is running.", http.StatusNotFound)
			return
		}
		serve(w, r, processors[i])
	}
}

// encode cannot fail on the console's types, which hold no NaN.
func encode(value any) []byte {
	body, _ := json.Marshal(value)
	return body
}

func reply(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // fails only if the page has left
}
