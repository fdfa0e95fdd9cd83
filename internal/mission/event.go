package mission

import (
	"encoding/json"
	"fmt"
	"time"

	"contenox/internal/model"
	"contenox/internal/policy"
)

// Version is the form in which events are stored.
const Version = 2

// Event is one entry of a mission's journal. Seq counts from 1.
type Event struct {
	Seq  int
	At   time.Time
	Body Body
}

// Body is a pointer to Spec or to another of this package's events.
type Body interface {
	// Kind is the name under which the event is stored.
	Kind() string
}

// Resumed says that a new process took the mission over.
type Resumed struct {
	Host      string `json:"host"`
	Workspace string `json:"workspace"`
}

// Replied is the model's answer to one request.
type Replied struct {
	Reply model.Reply   `json:"reply"`
	Took  time.Duration `json:"took"`
}

// BrokeOff is what a request used whose reply began and did not end.
type BrokeOff struct {
	Usage model.Usage `json:"usage"`
}

// Asked says that the current call, or else the landing, waits on a person.
type Asked struct {
	Ask
	// Change is set when the call has run, and the ask is about what it would change.
	Change *Change `json:"change,omitempty"`
}

// Answered says how the current call's ask was settled.
type Answered struct{ Answer }

// Started is the intent to perform the current call, or to apply its Change.
// A call that can change nothing has none.
type Started struct {
	Summary string  `json:"summary"`
	Digest  string  `json:"digest,omitempty"`
	Effect  Effect  `json:"effect"`
	Change  *Change `json:"change,omitempty"`
	// File stands in for Change in a journal of store format 1.
	File *FileChange `json:"file,omitempty"`
}

// Outcome says how a call ended.
type Outcome string

// The outcomes.
const (
	OK     Outcome = "ok"
	Failed Outcome = "failed"
	// Denied covers the envelope, the floor and a person.
	Denied Outcome = "denied"
	// Conflict is for a call whose files someone else changed after it was prepared, or approved.
	Conflict Outcome = "conflict"
	// Malformed calls name no tool, or do not fit its schema.
	Malformed Outcome = "malformed"
	// Unknown calls were cut off, and may or may not have had their effect.
	Unknown Outcome = "unknown"
	// Skipped calls are context calls that the envelope does not allow.
	Skipped Outcome = "skipped"
)

// Finished is the outcome of the current call.
type Finished struct {
	CallID  string  `json:"call_id"`
	Tool    string  `json:"tool"`
	Summary string  `json:"summary"`
	Outcome Outcome `json:"outcome"`
	// Text is exactly what the model is sent.
	Text   string        `json:"text"`
	Images []model.Image `json:"images,omitempty"`
	// Guide holds the conventions of the folders in Guided, which this call was the first to touch.
	Guide  string   `json:"guide,omitempty"`
	Guided []string `json:"guided,omitempty"`
	// Call and Verdict are absent for a call that never reached the envelope.
	Call    *policy.Call    `json:"call,omitempty"`
	Verdict *policy.Verdict `json:"verdict,omitempty"`
	Took    time.Duration   `json:"took"`
	// Fingerprint is the same for the same call with the same result.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Cut is the id under which read_more finds the rest of the text.
	Cut string `json:"cut,omitempty"`
	Writes
	Seen     *Seen     `json:"seen,omitempty"`
	Page     *Page     `json:"page,omitempty"`
	Plan     []string  `json:"plan,omitempty"`
	Proposal *Proposal `json:"proposal,omitempty"`
}

// Objected says that the runner sent the model back to work.
type Objected struct {
	// Cause is a short name. Each cause is raised a bounded number of times.
	Cause string `json:"cause"`
	Text  string `json:"text"`
	// OfStatus is set when the report itself can stand.
	OfStatus bool `json:"of_status,omitempty"`
}

// Checked is the result of a check that the runner ran itself.
type Checked struct {
	Command  string        `json:"command"`
	Passed   bool          `json:"passed"`
	Exit     int           `json:"exit"`
	Output   string        `json:"output"`
	Took     time.Duration `json:"took"`
	TimedOut bool          `json:"timed_out,omitempty"`
	// Hint is set when the sandbox caused the failure.
	Hint  string `json:"hint,omitempty"`
	Stage Stage  `json:"stage,omitempty"`
	// Told joins the first message, and Reads its context. Only a check before the work has them.
	Told  string       `json:"told,omitempty"`
	Reads []model.Call `json:"reads,omitempty"`
	// Tests is what the mission had done to the tests, for a check after the work.
	Tests TestEdits `json:"tests,omitzero"`
}

// Patience is how long the check may take on code that could make it hang.
func (c *Checked) Patience() time.Duration { return 10*time.Second + 3*c.Took }

// Stage says on which files a check ran.
type Stage string

// The stages.
const (
	BeforeWork Stage = "before"
	AfterWork  Stage = ""
	// TestsAsTheyWere is after the work, but without its edits to the tests.
	TestsAsTheyWere Stage = "held"
	// WithDraft is before the work, as if a draft had been written.
	WithDraft Stage = "draft"
	// AsCommitted is on the files of the mission's commit alone.
	AsCommitted Stage = "commit"
)

// TestEdits is what a mission has done to the tests and to what drives them.
type TestEdits struct {
	// Edited lists the files that are held, and Digest names what has been made of them.
	Edited []string `json:"edited,omitempty"`
	Digest string   `json:"digest,omitempty"`
	// Added counts the new tests.
	Added int `json:"added,omitempty"`
}

// Compacted starts the transcript afresh, since providers refuse a rewritten one.
type Compacted struct {
	Opening string      `json:"opening"`
	Summary string      `json:"summary,omitempty"`
	Usage   model.Usage `json:"usage"`
	Window  int         `json:"window"`
	// Tools replaces the offered tools. It can only add read_more.
	Tools []model.Tool `json:"tools,omitempty"`
	// Lossy is set when Opening lacks text that the model had not yet been sent.
	Lossy bool `json:"lossy,omitempty"`
}

// Noted is a fact that the runner or an extension observed, such as the
// sandbox tier or a commit. The model is not told.
type Noted struct {
	Topic string `json:"topic"`
	// Text is for a person. A note without it is not shown.
	Text string          `json:"text,omitempty"`
	Data json.RawMessage `json:"data,omitempty"`
}

// Ended closes a stretch of running. Only a Suspended mission goes on.
type Ended struct {
	Status Status `json:"status"`
	Reason string `json:"reason,omitempty"`
	Report string `json:"report,omitempty"`
	// Evidence says in a line what the status rests on.
	Evidence string `json:"evidence,omitempty"`
	// Pause is for programs, as Reason is for people.
	Pause Pause `json:"pause,omitempty"`
}

// Pause is why a mission is suspended, where that bears on who resumes it. It is empty for any other cause.
type Pause string

// The pauses that are told apart.
const (
	PausedAtAsk     Pause = "ask"
	PausedByTimeout Pause = "timeout"
)

// Kind implements Body.
func (*Spec) Kind() string { return "began" }

// Kind implements Body.
func (*Resumed) Kind() string { return "resumed" }

// Kind implements Body.
func (*Replied) Kind() string { return "replied" }

// Kind implements Body.
func (*BrokeOff) Kind() string { return "broke_off" }

// Kind implements Body.
func (*Asked) Kind() string { return "asked" }

// Kind implements Body.
func (*Answered) Kind() string { return "answered" }

// Kind implements Body.
func (*Started) Kind() string { return "started" }

// Kind implements Body.
func (*Finished) Kind() string { return "finished" }

// Kind implements Body.
func (*Objected) Kind() string { return "objected" }

// Kind implements Body.
func (*Checked) Kind() string { return "checked" }

// Kind implements Body.
func (*Compacted) Kind() string { return "compacted" }

// Kind implements Body.
func (*Noted) Kind() string { return "noted" }

// Kind implements Body.
func (*Ended) Kind() string { return "ended" }

// Used returns the tokens and the money that an event accounts for, also from inside a part.
func Used(body Body) model.Usage {
	switch b := Unwrap(body).(type) {
	case *Replied:
		return b.Reply.Usage
	case *BrokeOff:
		return b.Usage
	case *Compacted:
		return b.Usage
	}
	return model.Usage{}
}

func empty[T any, P interface {
	*T
	Body
}]() Body {
	return P(new(T))
}

var kinds = map[string]func() Body{
	"began": empty[Spec], "resumed": empty[Resumed], "replied": empty[Replied], "asked": empty[Asked],
	"answered": empty[Answered], "started": empty[Started], "finished": empty[Finished],
	"objected": empty[Objected], "checked": empty[Checked], "compacted": empty[Compacted],
	"noted": empty[Noted], "ended": empty[Ended],
	"posed": empty[Posed], "accepted": empty[Accepted], "directed": empty[Directed], "drafted": empty[Drafted],
	"split": empty[Split], "in_part": empty[InPart], "covered": empty[Covered],
	"connected": empty[Connected], "broke_off": empty[BrokeOff],
}

// Decode reads a stored event body, which is its JSON.
func Decode(version int, kind string, data []byte) (Body, error) {
	newBody, ok := kinds[kind]
	if !ok || version > Version {
		return nil, fmt.Errorf("a %q event of version %d is from a newer contenox; upgrade to read it", kind, version)
	}
	body := newBody()
	return body, json.Unmarshal(data, body)
}
