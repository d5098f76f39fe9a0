//go:build browser

package console_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	_ "modernc.org/sqlite"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/tests/harness"
)

const (
	onAnyPort = "\nconsole: { address: '127.0.0.1:0' }\n"
	private   = "ada@example.com" // is in every live record
)

// job is the main example on an embedded broker and SQLite, with events coming in.
type job struct {
	*harness.Replica
	t      *testing.T
	db     *sql.DB
	client *kgo.Client
}

func startJob(t *testing.T, edit *strings.Replacer, statements ...string) *job {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1),
		kfake.SeedTopics(1, "events-web", "events-app", "clean.click", "clean.view", "clean.purchase", "alerts", "etl.dead"))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	j, database := &job{t: t}, filepath.Join(t.TempDir(), "rules.db")
	j.client, err = kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	require.NoError(t, err)
	t.Cleanup(j.client.Close)
	j.db, err = sql.Open("sqlite", database+"?_busy_timeout=60000")
	require.NoError(t, err)
	t.Cleanup(func() { j.db.Close() })
	j.exec(config.RulesSQL + strings.Join(statements, ";"))

	go func() {
		for i := 0; t.Context().Err() == nil; i++ {
			j.send([]string{"events-web", "events-web", "events-app"}[i%3], []string{"click", "view", "purchase", "heartbeat"}[i%4], i*37%1000)
			time.Sleep(20 * time.Millisecond)
		}
	}()
	yaml := strings.NewReplacer("driver: mysql", "driver: sqlite", "interval: 5s", "interval: 200ms").Replace(edit.Replace(config.ETL))
	j.Replica = harness.Run(t, yaml+onAnyPort, "BROKERS="+cluster.ListenAddrs()[0], "RULES_DSN="+database)
	return j
}

func (j *job) exec(statement string) {
	_, err := j.db.Exec(statement)
	require.NoError(j.t, err)
}

func (j *job) send(topic, kind string, amount any) {
	value, _ := json.Marshal(map[string]any{"event_id": 1, "type": kind, "user": map[string]any{"id": 7, "email": private}, "amount": amount})
	j.client.Produce(j.t.Context(), &kgo.Record{Topic: topic, Value: value}, nil)
}

func TestTheConsoleFollowsAJob(t *testing.T) {
	const breakRule, mendRule = `UPDATE rules SET filter = 'this.amount >> 900' WHERE id = 'big'`, `UPDATE rules SET filter = 'this.amount > 900' WHERE id = 'big'`
	j := startJob(t, strings.NewReplacer(), breakRule)
	p := openPage(t, consoleOf(j.Replica))

	p.await(".notice", `The gate is shut.*waits for rules`)
	p.await(".notice", `was refused.*None is in force.*big · filter`)
	p.await(".status", "Waiting")
	p.await(".tile", `Lag.*no partition is read yet`)
	p.look("gate")

	j.exec(mendRule)
	p.await(".status", "Flowing")
	for _, node := range []string{"events-web", "clean", "big", "No result", "clean.click", "alerts"} {
		p.await(".node", `(?m)^`+node+` [\d.]*[1-9][\d.]*/s`)
	}
	p.await(".plot figcaption", `in ?[1-9].*out ?[1-9]`)

	j.send("events-app", "purchase", private)
	p.await(".node", `Failed`)
	p.visit("failures")
	p.await(".failure", `1 failure.*big · filter.*--topic events-app:0:\d+`)
	p.await("tbody tr", `(?m) 1$`)
	p.visit("topics")
	p.await("tbody tr", `(?m)^events-app .* 1$`)
	for _, view := range views {
		p.visit(view)
		p.look(view)
	}
	for _, path := range []string{"state", "history", "processors/0/rules"} {
		assert.NotContains(t, eval[string](p, `fetch(%q).then((r) => r.text())`, "api/"+path), private)
	}

	j.exec(breakRule)
	p.visit("rules")
	p.await(".notice.warn", `1 change of rules is held.*The change to big is not in force.*big · filter`)
	assert.NotContains(t, p.text("main"), "refused")
	line, caret, _ := strings.Cut(eval[string](p, `document.querySelector(".caret").textContent`), "\n")
	assert.Equal(t, "this.amount >> 900", line)
	assert.Equal(t, byte('>'), line[strings.Index(caret, "^")], "what the caret points at")
	assert.Contains(t, p.text(".rule"), "this.amount > 900")
	p.look("held")

	j.exec(`UPDATE rules SET filter = 'this.amount >> 901', enabled = (id = 'big')`)
	p.await(".notice.bad", `The change to big, clean is not in force. It disables or deletes clean, whose records fail`)
	p.look("withdrawn")

	j.Kill()
	p.await(".notice", "Sluice does not answer")
	p.look("gone")
}

func TestThePlaygroundAnswersAsOneTypesAndChangesNothing(t *testing.T) {
	j := startJob(t, strings.NewReplacer())
	p := openPage(t, consoleOf(j.Replica))
	p.await(".status", "Flowing")

	// By keyboard alone: past the logo to the third view, into its search box, and on to the first rule's button.
	p.press(strings.Repeat(kb.Tab, 4) + kb.Enter)
	p.await("h1", "Rules")
	p.search("heartbeat")
	p.await(".rule h3", `^clean$`)
	p.await(".results", `in all`)
	p.press(kb.Tab + kb.Tab + kb.Enter)
	p.await(".result", `clean\.type`)

	p.pasteRecord(`{"event_id": 12345678901234567890123, "type": "click", "user": {"id": 7}, "amount": 950}`)
	p.await(".result", `clean\.click.*key 7.*"id": 12345678901234567890123,`)
	p.await(".steps li", `big ?matched.*this\.amount 950`)
	p.look("playground-results")

	p.retype("[name=transform]", `{kind: uper(this.type)}`)
	p.await(".outcome", `The rule would be refused.*clean · transform`)
	assert.Equal(t, 1, p.count("[name=transform][aria-invalid]"))
	p.look("playground-refused")
	p.press(strings.Repeat(kb.ArrowLeft, len("er(this.type)}")) + "p") // the caret has stayed through each refresh
	p.await(".result", `"kind": "CLICK"`)

	p.retype("[name=filter]", `this.type > 1`)
	p.await(".outcome", `1 rule would fail; the others give 1 result.*clean · filter`)
	p.retype("[name=filter]", `this.type == "view"`)
	p.await(".steps li", `clean ?filtered.*this\.type "click"`)
	p.focus("[name=alone]")
	p.press(" ")
	p.await(".verdict", `No result`)

	p.visit("rules")
	assert.Contains(t, p.text(".rule"), `this.type != "heartbeat"`)
	assert.Zero(t, j.Metric("sluice_rules_failed_total"))
}

func TestAWaitingPartitionIsNamed(t *testing.T) {
	j := startJob(t, strings.NewReplacer("dead_letter_topic: etl.dead", "", "isolation: rule", "isolation: record"))
	p := openPage(t, consoleOf(j.Replica))
	j.send("events-app", "purchase", private)
	p.await(".notice", `1 partition waits.*events-app:0:\d+`)
	p.look("waiting")
	j.exec(`UPDATE rules SET filter = 'try(this.amount > 900, false)' WHERE id = 'big'`)
	p.await(".status", "Flowing")
}

// runRules feeds rules from a stock input, which unlike Kafka takes any text as a topic.
func runRules(t *testing.T, mapping string, rules []map[string]string, more string) *harness.Replica {
	rows, err := json.Marshal(rules)
	require.NoError(t, err)
	return harness.Run(t, fmt.Sprintf(`
input:
  generate: { interval: 200ms, batch_size: 250, mapping: %q }
pipeline:
  processors:
    - rules:
        source:
          file: { paths: [ %q ], scanner: { to_the_end: {} } }
output:
  drop: {}
%s`, mapping, harness.File(t, "rules.json", string(rows)), more))
}

func TestHTMLStaysText(t *testing.T) {
	const html = `<img src=x onerror=alert(1)></code><script>alert(2)</script>&amp;#?`
	r := runRules(t, fmt.Sprintf(`meta kafka_topic = [%q, "constructor", "__proto__"].index(counter() %% 3)`+"\n"+`root = {"n": [1, %[1]q].index(counter() %% 2)}`, html),
		[]map[string]string{{"id": html, "filter": fmt.Sprintf(`this.n > 0 && topic + %q != ""`, html), "transform": fmt.Sprintf(`{v: this.v, h: %q}`, html)}}, onAnyPort)
	p := openPage(t, consoleOf(r))
	quoted := regexp.QuoteMeta(html)
	for view, selector := range map[string]string{"overview": ".node", "topics": "tbody", "rules": ".rule h3", "failures": ".failure", "playground": ".result"} {
		p.visit(view)
		p.await(selector, quoted)
		assert.Zero(t, p.count("main :is(img, script)"), view)
		p.look("html-" + view)
	}

	p.visit("playground")
	p.pasteRecord(fmt.Sprintf(`{"n": 1, "v": %q}`, "pasted "+html))
	p.await(".result", "pasted "+quoted)
	assert.Zero(t, p.count("main :is(img, script)"))

	p.visit("overview")
	p.focus(`a.node[title^="<img"]`)
	p.press(kb.Enter)
	p.await(".column:first-child .name", "^"+quoted+"$")
}

func TestTenThousandRulesOnFiveHundredTopicsStayReadable(t *testing.T) {
	rules := make([]map[string]string, 10_000)
	for i := range rules {
		rules[i] = map[string]string{
			"id": fmt.Sprint("route-", i), "source_topic": fmt.Sprint("cdc.shop.table_", i%500),
			"filter": fmt.Sprint("this.shard == ", i/500), "target_topic": fmt.Sprint("warehouse.part_", i%300),
		}
	}
	r := runRules(t, `let n = counter()`+"\n"+`meta kafka_topic = "cdc.shop.table_%d".format(if $n % 2 == 0 { $n / 2 % 500 } else { $n % 7 }.int64())`+"\n"+`root.shard = 0`, rules, onAnyPort)
	p := openPage(t, consoleOf(r))
	p.await(".node.rest", `493 more \d.*\n9,993 more.*\n293 more`)
	assert.Equal(t, 3*8, p.count(".node"))
	for _, view := range views {
		p.visit(view)
		assert.Less(t, p.count("*"), 3000, "elements in %s", view)
		p.look("large-" + view)
	}

	p.visit("overview")
	p.search("table_499")
	p.await(".node .name", `(?s)^cdc\.shop\.table_499\n.*warehouse\.part_199$`)
	p.visit("rules")
	p.search("route-9999")
	p.await(".rule h3", `^route-9999$`)
	p.focus(".rule .button")
	p.press(kb.Enter)
	p.await("h1", "Playground")
	p.pasteRecord(`{"shard": 19}`)
	p.await(".result", `^warehouse\.part_99.*route-9999`)
}

func TestAnotherPageCannotUseASignedInConsole(t *testing.T) {
	const password = "correct-horse-battery"
	r := runRules(t, `root = {}`, []map[string]string{{"id": "all"}}, "console: { address: '127.0.0.1:0', password: "+password+" }")
	url := consoleOf(r)
	p := openPage(t, strings.Replace(url, "//", "//ada:"+password+"@", 1))
	p.await(".node", "all")

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><a href="`+url+`/api/state">state</a>`)
	}))
	defer other.Close()
	p.do(chromedp.Navigate(other.URL))
	p.focus("a")
	p.do(chromedp.KeyEvent(kb.Enter), chromedp.WaitReady("pre"))
	p.await("body", "Other web pages may not call the console")
}

func TestEachOfSeveralProcessorsCanBeChosen(t *testing.T) {
	r := harness.Run(t, `
input:
  generate: { interval: 50ms, mapping: 'root.uid = 7' }
pipeline:
  processors:
    - label: first
      rules: { inline: [ { id: pass } ] }
    - label: second
      rules:
        inline: [ { id: enrich, transform: 'lookup("users", this.uid)', priority: 5, stop: true }, { id: retired, enabled: false } ]
        tables: { users: { key: id, inline: [ { id: 7, plan: gold } ] } }
output:
  drop: {}`+onAnyPort)
	p := openPage(t, consoleOf(r))
	p.await(".node", `pass`)
	p.await(".tile", `Records in [1-9].* [1-9][\d.]*/s out`)
	p.focus("header select")
	p.press(kb.ArrowDown)
	p.await(".node", `enrich`)
	p.visit("rules?processor=1")
	p.await(".snapshot", `(?i)table users.*1 row`)
	p.look("tables")
	p.visit("playground?processor=1&rule=enrich")
	p.pasteRecord(`{"uid": 7}`)
	p.await(".result", `"plan": "gold"`)
}

func TestAJobWithoutRulesStillShowsItsTopics(t *testing.T) {
	pipeline := regexp.MustCompile(`(?s)pipeline:.*output:`).FindString(config.ETL)
	j := startJob(t, strings.NewReplacer(pipeline, "output:", "dead_letter_topic: etl.dead", "topic: alerts"))
	p := openPage(t, consoleOf(j.Replica))
	p.await(".node", `(?s)events-web [1-9].*Pipeline [1-9].*alerts [1-9]`)
	p.await("figcaption", `in ?\d`)
	p.focus(".area")
	p.press(kb.ArrowLeft)
	p.await(".times b", `\d\d:\d\d:\d\d`)
	p.look("no-rules")
	for _, view := range views {
		p.visit(view)
	}
	p.await(".empty", "runs no rules processor")
}
