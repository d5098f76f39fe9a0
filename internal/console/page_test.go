//go:build browser

package console_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/console"
	"github.com/sluice/sluice/tests/harness"
)

var views = []string{"overview", "topics", "rules", "failures", "playground"}

// page is a tab of headless Chromium. An exception, or anything that the content security policy blocks, fails the test.
type page struct {
	t   *testing.T
	ctx context.Context
}

func consoleOf(r *harness.Replica) string {
	pattern := console.Announcement + `(http://[\d.:]+)`
	r.AwaitLog(pattern)
	return regexp.MustCompile(pattern).FindStringSubmatch(r.Log())[1]
}

func openPage(t *testing.T, url string) *page {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(harness.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	if path := os.Getenv("SLUICE_TEST_CHROMIUM"); path != "" {
		options = append(options, chromedp.ExecPath(path))
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	p := &page{t, ctx}
	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("the page reports %s (%s:%d)", message, message.URL, message.Line)
			}
		}
	}()
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string](`document.body.innerText.slice(0, 3000)`))
			t.Logf("the page reads:\n%s", text)
		}
		closeTab()
		stopBrowser()
		<-heard
	})
	p.resize(1280, 800)
	p.do(chromedp.Navigate(url))
	return p
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, harness.Patience)
	defer cancel()
	require.NoError(p.t, chromedp.Do(ctx, steps...))
}

// eval takes a script with a %q for each text.
func eval[T any](p *page, script string, texts ...any) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, texts...), chromedp.EvalAwaitPromise))
	require.NoError(p.t, err)
	return value
}

func (p *page) resize(width, height int64) { p.do(chromedp.EmulateViewport(width, height)) }

func (p *page) visit(view string) {
	p.t.Helper()
	eval[string](p, `location.hash = %q`, view)
	p.await("h1", "(?i)"+regexp.MustCompile(`^\w+`).FindString(view))
}

func (p *page) count(selector string) int {
	return eval[int](p, `document.querySelectorAll(%q).length`, selector)
}

// text has a line for each element.
func (p *page) text(selector string) string {
	return eval[string](p, `[...document.querySelectorAll(%q)].map((e) => e.innerText.replace(/\s+/g, " ")).join("\n")`, selector)
}

func (p *page) await(selector, pattern string) {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	harness.Eventually(p.t, selector+" to match "+pattern, func() bool { return p.t.Failed() || wanted.MatchString(p.text(selector)) })
	if p.t.Failed() {
		p.t.FailNow()
	}
}

func (p *page) press(keys string) { p.do(chromedp.KeyEvent(keys)) }

func (p *page) focus(selector string) {
	p.t.Helper()
	eval[bool](p, `document.querySelector(%q).focus(), true`, selector)
}

// search goes to the search box by its shortcut. Unlike a keyboard, chromedp types a key that the page has consumed.
func (p *page) search(text string) {
	p.t.Helper()
	p.press("/")
	require.Equal(p.t, 1, p.count("[type=search]:focus"))
	p.retype(":focus", text)
}

// retype replaces the text of a field, key by key.
func (p *page) retype(selector, text string) {
	p.t.Helper()
	p.focus(selector)
	eval[bool](p, `document.activeElement.select(), true`)
	p.press(text)
}

func (p *page) pasteRecord(text string) {
	p.t.Helper()
	p.focus("[name=value]")
	eval[bool](p, `document.activeElement.select(), document.execCommand("insertText", false, %q)`, text)
}

// look checks that the view fits a wide and a narrow window. With SLUICE_TEST_SCREENSHOTS, it saves pictures there.
func (p *page) look(name string) {
	p.t.Helper()
	for _, window := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 375}, {"dark", "dark", 1280}, {"wide", "light", 1280}} {
		p.resize(window.width, 800)
		assert.Zero(p.t, eval[int](p, `Math.max(0, document.documentElement.scrollWidth - document.documentElement.clientWidth)`), "%s, %s: pixels that stick out", name, window.name)
		if folder := os.Getenv("SLUICE_TEST_SCREENSHOTS"); folder != "" {
			eval[string](p, `document.documentElement.style.colorScheme = %q`, window.scheme)
			picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
			require.NoError(p.t, err)
			require.NoError(p.t, os.WriteFile(filepath.Join(folder, name+"-"+window.name+".png"), picture, 0o600))
		}
	}
}
