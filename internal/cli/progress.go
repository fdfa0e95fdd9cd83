package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"contenox/internal/engine"
	"contenox/internal/mission"
	"contenox/internal/provider"
	"contenox/internal/runner"
	"contenox/internal/text"
	"contenox/internal/toolset"
	"contenox/internal/view"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func styleOf(f *os.File) view.Style {
	return view.Style(isTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

// progress tells a person on stderr what a mission is doing: a short line for
// each thing that happened and, on a terminal, a live line below them.
type progress struct {
	app   *app
	quiet bool
	// terse leaves out the opening and closing lines of a mission that lands.
	terse bool
	// stream sends the model's words to stdout as they come.
	stream bool
	style  view.Style
	began  time.Time

	mu           sync.Mutex
	doing        string
	turn, tokens int
	// drawn is set while the live line is on the screen, and held while it must stay off.
	drawn, held bool
	// words is what has been streamed of the latest reply.
	words strings.Builder
	// midLine is set when the streamed words have left the cursor inside a line.
	midLine bool
}

func (a *app) newProgress(quiet bool) *progress {
	return &progress{app: a, quiet: quiet, style: styleOf(a.stderr), began: time.Now()}
}

// follow runs a mission and returns how it stands.
func (p *progress) follow(ctx context.Context, m *engine.Mission) *mission.State {
	m.Observer = engine.Observer{Event: p.event, Warn: p.warn, Waiting: p.waiting, Doing: p.setDoing}
	if p.stream {
		m.Observer.Text = p.text
	}
	if p.app.attended() {
		m.Observer.Prompt = p.prompt
	}
	if !p.quiet && isTerminal(p.app.stderr) && os.Getenv("TERM") != "dumb" {
		defer p.animate()()
	}
	return runner.Run(ctx, m)
}

func (p *progress) event(s *mission.State, e mission.Event) {
	p.mu.Lock()
	p.turn, p.tokens = s.Turns, s.Usage.Input+s.Usage.Output
	if _, replied := e.Body.(*mission.Replied); replied {
		p.clear()
	}
	p.mu.Unlock()
	switch b := mission.Unwrap(e.Body).(type) {
	case *mission.Spec:
		if b.Backend.Type == provider.Scripted || !p.quiet && !p.terse {
			p.line(view.Dim, fmt.Sprintf("mission %s: %s", s.ID, view.EventOf(e).Summary))
		}
	case *mission.Resumed:
		p.info(fmt.Sprintf("mission %s: resumed, %s", s.ID, view.EventOf(mission.Event{Body: s.Spec}).Summary))
	case *mission.Finished:
		if b.Tool != toolset.MissionFinish || b.Outcome != mission.OK {
			p.info("  " + view.EventOf(e).Summary)
		}
	case *mission.Checked:
		p.info("  check " + view.EventOf(e).Summary)
	case *mission.Compacted:
		p.warn(view.EventOf(e).Summary)
	case *mission.Noted:
		if b.Text != "" {
			p.info("  " + view.EventOf(e).Summary)
		}
	case *mission.Answered:
		p.info("  " + view.EventOf(e).Summary)
	case *mission.Objected:
		if b.Cause != mission.CauseStatus {
			p.info("  " + view.EventOf(e).Summary)
		}
	}
}

func (p *progress) waiting(ask mission.Ask) {
	p.setDoing("waiting on ask " + ask.ID)
	p.write(view.AskText(ask, p.style, p.app.attended()))
}

func (p *progress) setDoing(doing string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.doing = doing; doing == engine.Thinking {
		p.words.Reset()
	}
}

func (p *progress) text(words string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if words == "" {
		return
	}
	if !p.midLine {
		p.clear()
	}
	p.words.WriteString(words)
	p.midLine = !strings.HasSuffix(words, "\n")
	_, _ = io.WriteString(p.app.stdout, text.Safe(strings.ReplaceAll(words, "\r", "")))
}

// streamed reports whether the report is on the screen already.
func (p *progress) streamed(report string) bool {
	return p.stream && strings.TrimSpace(p.words.String()) == strings.TrimSpace(report)
}

func (p *progress) info(message string) {
	if !p.quiet {
		p.line(view.Dim, message)
	}
}

func (p *progress) warn(message string) { p.line(view.Yellow, "warning: "+message) }

func (p *progress) line(colour view.Colour, message string) {
	p.write(p.style.Paint(colour, text.Safe(message)) + "\n")
}

func (p *progress) write(safe string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	_, _ = io.WriteString(p.app.stderr, safe)
}

// clear leaves the cursor at the start of an empty line. The caller holds mu.
func (p *progress) clear() {
	if p.drawn {
		_, _ = io.WriteString(p.app.stderr, "\r\x1b[K")
	}
	if p.midLine {
		_, _ = io.WriteString(p.app.stdout, "\n")
	}
	p.drawn, p.midLine = false, false
}

// hold keeps the live line off the screen until release is called.
func (p *progress) hold() (release func()) {
	set := func(held bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.clear()
		p.held = held
	}
	set(true)
	return func() { set(false) }
}

// animate redraws the live line until stop is called.
func (p *progress) animate() (stop func()) {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	ticker, done := time.NewTicker(100*time.Millisecond), make(chan struct{})
	go func() {
		for frame := 0; ; frame++ {
			select {
			case <-done:
				return
			case <-ticker.C:
				p.draw(frames[frame%len(frames)])
			}
		}
	}()
	return func() {
		ticker.Stop()
		done <- struct{}{}
		p.hold()()
	}
}

func (p *progress) draw(frame rune) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held || p.midLine {
		return
	}
	turn := p.turn
	if p.doing == engine.Thinking {
		turn++
	}
	status := fmt.Sprintf("%c turn %d · %s tokens · %s · %s", frame, turn, view.Tokens(p.tokens), time.Since(p.began).Round(time.Second), text.Line(p.doing, 200))
	// With wrapping off, a long line cannot push the cursor down.
	_, _ = io.WriteString(p.app.stderr, "\r\x1b[K\x1b[?7l"+p.style.Paint(view.Cyan, status)+"\x1b[?7h")
	p.drawn = true
}
