package html_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// startBrowser starts a headless Chromium that lasts as long as the test.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	ctx, stop := chromedp.NewExecAllocator(context.Background(),
		chromedp.ExecPath(testenv.Need(t, "chromium")), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.WindowSize(1280, 1000), chromedp.StartTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true))
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

// A tab shows one page, and notes its console messages and its requests.
type tab struct {
	*testing.T
	ctx    context.Context
	mutex  sync.Mutex
	faults []string
}

func openFile(t *testing.T, browser context.Context, content []byte) *tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	address := (&url.URL{Scheme: "file", Path: path}).String()
	ctx, stop := chromedp.NewContext(browser)
	t.Cleanup(stop)
	ctx, stop = context.WithTimeout(ctx, 2*time.Minute)
	t.Cleanup(stop)
	b := &tab{T: t, ctx: ctx}
	err := chromedp.Listen(ctx, func(event any) {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			b.faults = append(b.faults, "exception: "+e.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			b.faults = append(b.faults, fmt.Sprintf("console: %s", e.Args[0].Value))
		case *log.EventEntryAdded:
			b.faults = append(b.faults, "log: "+e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if e.Request.URL != address && !strings.HasPrefix(e.Request.URL, "data:") {
				b.faults = append(b.faults, "request: "+e.Request.URL)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	b.run(chromedp.Navigate(address))
	return b
}

// open shows a report, and fails the test if by its end the page has logged or requested anything.
func open(t *testing.T, browser context.Context, report *analysis.Report) *tab {
	t.Helper()
	b := openFile(t, browser, page(t, report))
	t.Cleanup(func() {
		if faults := b.noted(); faults != "" {
			t.Error(faults)
		}
	})
	b.run(chromedp.WaitReady(chromedp.CSS("body[data-ready]")))
	return b
}

func (b *tab) noted() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return strings.Join(b.faults, "\n")
}

// run does something, and waits until the page has been drawn.
func (b *tab) run(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	drawn := chromedp.Evaluate[chromedp.Void]("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))", chromedp.EvalAwaitPromise)
	if err := chromedp.Do(b.ctx, append(actions, drawn)...); err != nil {
		b.Fatal(err, "\n", b.noted())
	}
}

func evaluate[T any](b *tab, format string, arguments ...any) T {
	b.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, arguments...)))
	if err != nil {
		b.Fatal(err)
	}
	return result
}

func (b *tab) text(selector string) string {
	b.Helper()
	return evaluate[string](b, "(e => e.hidden ? '' : e.innerText)(document.querySelector(%q))", selector)
}

func (b *tab) expect(selector string, wants ...string) {
	b.Helper()
	got := b.text(selector)
	for _, want := range wants {
		if !strings.Contains(got, want) {
			b.Errorf("%s lacks %q:\n%s", selector, want, got)
		}
	}
}

// point moves the mouse to fractions of an element's width and height.
func (b *tab) point(selector string, right, down float64) (x, y float64) {
	b.Helper()
	box := evaluate[map[string]float64](b,
		"(e => (e.scrollIntoView({block: 'center'}), e.getBoundingClientRect().toJSON()))(document.querySelector(%q))", selector)
	x, y = box["x"]+right*box["width"], box["y"]+down*box["height"]
	b.run(chromedp.MouseEvent(chromedp.MouseMoved, x, y))
	return x, y
}

// zoom turns the wheel so as to magnify by 2 to the given power.
func (b *tab) zoom(selector string, right, down, power float64) {
	b.Helper()
	x, y := b.point(selector, right, down)
	// Chromium wants both deltas, and the driver leaves out a zero.
	turn := func(p *input.DispatchMouseEventParams) { p.DeltaX, p.DeltaY = 0.001, -500*power }
	b.run(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseWheel, x, y, turn))
	// The wheel's gesture ends after a pause.
	b.run(chromedp.Poll[chromedp.Void](fmt.Sprintf("!document.querySelector(%q).__zooming", selector)))
}

func (b *tab) drag(selector string, from, to float64) {
	b.Helper()
	toX, _ := b.point(selector, to, 0.5)
	x, y := b.point(selector, from, 0.5)
	b.run(chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseMoved, toX, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseReleased, toX, y, chromedp.ButtonLeft))
}

func (b *tab) click(selector string) {
	b.Helper()
	b.run(chromedp.Click(chromedp.CSS(selector)))
}

// colour returns the pixel at fractions of the timeline's width and height.
func (b *tab) colour(right, down float64) string {
	b.Helper()
	return evaluate[string](b, `(c => {
		const copy = new OffscreenCanvas(1, 1).getContext("2d");
		copy.drawImage(c, -Math.floor(%v * c.width), -Math.floor(%v * c.height));
		return d3.rgb(...copy.getImageData(0, 0, 1, 1).data).formatHex();
	})(document.querySelector(%q))`, right, down, canvas)
}
