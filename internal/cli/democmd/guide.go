package democmd

import (
	"os"
	"regexp"
	"strings"
)

// A test types these commands in.
const guideText = `
The job keeps running on 10 events a second, until Ctrl-C. Its log goes on below.

  Console  {console}
  Metrics  http://{http}/metrics
  Kafka    {broker}, for any client: kcat -b {broker} -C -t alerts -X isolation.level=read_committed

In another terminal, from this folder:

  # Export the rules, edit the file, and apply it. The change is tried on real records before it is written.
  {sluice} rules export {config} > {rules}
  sed -i.bak 's/upper(/lower(/' {rules}
  {sluice} rules apply {config} {rules} --table rules
  {demo} read clean.click

  # Break a rule with plain SQL. That change is held, while a later one to another rule takes effect.
  {demo} sql "UPDATE rules SET filter = 'this.amount >> 900' WHERE id = 'big'"
  {sluice} rules check {config}
  {demo} sql "UPDATE rules SET transform = '{id: this.event_id, email: mask(this.user.email, 2, 4)}' WHERE id = 'clean'"
  {demo} read clean.click

  # See what happened to the broken rule, and put it back.
  {sluice} rules history {config} big
  {sluice} rules rollback {config} big --table rules

  # Ask why there are dead letters, let the rule take an amount that is text, and deliver what it owes.
  {sluice} rules try {config} --topic etl.dead
  {demo} sql "UPDATE rules SET filter = 'decimal(this.amount) > 900' WHERE id = 'big'"
  {sluice} replay {config}

  # Add a rule, and run it over the events that came before it.
  {demo} sql "INSERT INTO rules (id, filter, target_topic) VALUES ('ios', 'this.device.os == \"ios\"', 'ios')"
  {demo} read ios
  {sluice} backfill {config} --rule ios --from earliest

  # Send an event of your own.
  {demo} send events-web '{"event_id": -1, "type": "purchase", "user": {"id": 7}, "amount": 999}'
  {demo} read alerts
`

func (d *demo) guide() string {
	text := guideText
	if d.folder != defaultFolder {
		text = regexp.MustCompile(`\{demo\} \w+`).ReplaceAllString(text, "$0 --dir {dir}")
	}
	page, _ := d.out.page.Load().(string)
	return strings.NewReplacer(
		"{console}", page, "{http}", d.http, "{broker}", d.broker, "{demo}", program()+" demo", "{sluice}", program(),
		"{config}", shellWord(d.folder.configPath()), "{rules}", shellWord(d.folder.rulesPath()), "{dir}", shellWord(string(d.folder)),
	).Replace(text)
}

// program gives what the user types to run this binary. That of `go run` lies in Go's build cache.
func program() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/sluice"
	}
	return shellWord(os.Args[0])
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func indent(text string) string {
	return "     " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n     ")
}
