package credential

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

// Nearly every cue in code and prose leads nowhere, and a reader would spend most
// of its time on mispredicted branches to learn that. An automaton tells the
// commonest cases from the next few bytes, with no branch at all.

const (
	// shortWord is too short for a key or a token. The group keeps one that a value may follow from ending the match.
	shortWord = `(?:[A-Za-z][a-z]{0,6}(?:[ ;)\[]|[,.] |[,.]?\\[nt]|\\"[,)])|(?i:is|or|as|str|string|bearer|basic) ())`
	// nextLine is code's, since YAML indents with no tab. It leaves out the label "value".
	nextLine = `\\n(?:(?:\\t)+[a-uw-z/}]|[/}])`
	// expression is a call, an address or a small number, where a value could stand.
	expression = `(?:[A-Za-z][A-Za-z.]*\([A-Za-z&)\[]|[*&]+[A-Za-z]+[ ,.({)]|\d\w{0,3}(?: |\\n)|` + shortWord + `)`
	// codeOrProse is how they go on from a name.
	codeOrProse = `(?:[){};/!&+]|\[[A-Za-z:]|\](?:[^ =:\\]|\\n| [{a-z]| = [a-z])|,[ A-Za-z]|\.(?: |\\n)|[,:]?` + nextLine +
		`| +(?:[{}%]|// |[!=>]= |[-+] |&& )|(?: is| or| string| \|\|)?[ :=]+` + expression + `| [a-z]{8,11}(?:[ ,.]|\\[n"]))`
)

// deadEnds start at a cue, and none fits a usual way of giving a value. None ends within an escape or a colour code.
var deadEnds = []string{
	`(?:(?i:key|token|salt|uth[a-np-su-z.])[\w.-]*|(?i:okie|ogin|uth))` + codeOrProse,
	`(?i:key|token|salt|pass\.)[\w.]*\([A-Za-z&*)]`,
	`token\.[A-Z]\w*\\n|token\\"\\n(?:\)|\\t(?:\.|\\"))`,
	`(?i:on|ct|uth|ogin)\([\w.]*[ ()]`,
	`://[\w.|-]*(?:[/ ]|\\["n])`,
	`ie[Dd](?:[^ ]| [^bw]| b[^y]| by (?:the|an?) )`,
	`(?i:oot(?:[\w.,)(]| [^/])|okie(?:[\w.(),-]|\\n|\\"[,)\]])|password(?:\(\)|\)[)\\]))`,
	`(?i:pass|pw) (?:[!=]= |` + shortWord + `)`,
	// Other words.
	` -[cknw][a-z]|-[Uu][Ss](?:[^e]|e[^r])|(?i:(?:cho|pdo)[a-z]|d_s[a-hj-z]|nem[a-np-z])|n[Hh]a[a-rt-z]|PSK_WITH_`,
	`(?i:cre(?:[a-ce-su-z]|te)|pas[a-rt-z]|sal[a-su-z]|tok[a-df-z ,.)]|oki[a-df-z]|ogi[a-mo-z]|t u(?:[a-rt-z]|s[a-df-z]|se[a-qs-z .]|sers))`,
	`uth(?:or[a-hj-z ]|orit|orize|enticated)`,
	`(?:key|psk|pass)[a-bd-oq-rt-vx-z]`,
}

const (
	// glanceLength is how far the automaton reads.
	glanceLength = 32

	// A state is half the offset of its row in the table. These two never change.
	undecided, deadEnd = 0, halfRow
	firstState         = 2 * halfRow
	halfRow            = 128
)

// An automaton has the next state for each state and byte.
type automaton [1<<17 + 256]uint16

func (a *automaton) step(state uint16, b byte) uint16 { return a[2*int(state)+int(b)] }

// stateAfter takes the text from a cue on.
func (a *automaton) stateAfter(text []byte) uint16 {
	state := uint16(firstState)
	for _, b := range text[:min(len(text), glanceLength)] {
		if state = a.step(state, b); state < firstState {
			break
		}
	}
	return state
}

// keepOpen drops the offsets of the cues that lead nowhere.
func (a *automaton) keepOpen(offsets []int, text []byte) []int {
	kept := 0
	keep := func(at int, state uint16) {
		if offsets[kept] = at; state != deadEnd {
			kept++
		}
	}
	// Four at a time, since each step waits for the one before.
	rest := offsets
	for ; len(rest) >= 4 && rest[3]+glanceLength <= len(text); rest = rest[4:] {
		at := [4]int(rest)
		t0, t1, t2, t3 := (*window)(text[at[0]:]), (*window)(text[at[1]:]), (*window)(text[at[2]:]), (*window)(text[at[3]:])
		var s0, s1, s2, s3 uint16 = firstState, firstState, firstState, firstState
		for i := 0; i <= glanceLength-2 && s0|s1|s2|s3 >= firstState; i += 2 {
			s0, s1 = a.step(a.step(s0, t0[i]), t0[i+1]), a.step(a.step(s1, t1[i]), t1[i+1])
			s2, s3 = a.step(a.step(s2, t2[i]), t2[i+1]), a.step(a.step(s3, t3[i]), t3[i+1])
		}
		keep(at[0], s0)
		keep(at[1], s1)
		keep(at[2], s2)
		keep(at[3], s3)
	}
	for _, at := range rest {
		keep(at, a.stateAfter(text[at:]))
	}
	return offsets[:kept]
}

type window = [glanceLength]byte

// Prepare spares the first scan some milliseconds.
func Prepare() { glance() }

var glance = sync.OnceValue(func() *automaton {
	parsed, err := syntax.Parse(strings.Join(deadEnds, "|"), syntax.Perl)
	if err != nil {
		panic(err)
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		panic(err)
	}
	b := builder{program: program, states: map[string]uint16{}, threads: [][]uint32{undecided / halfRow: nil, deadEnd / halfRow: nil}}
	b.stateOf([]uint32{uint32(program.Start)})

	a := new(automaton)
	for next := range 256 {
		a[2*deadEnd+next] = deadEnd
	}
	for row := firstState / halfRow; row < len(b.threads); row++ {
		for next := range rune(0x80) {
			var advanced []uint32
			for _, pc := range b.threads[row] {
				if inst := &program.Inst[pc]; inst.MatchRune(next) {
					advanced = append(advanced, inst.Out)
				}
			}
			a[2*row*halfRow+int(next)] = b.stateOf(advanced)
		}
	}
	return a
})

// A builder numbers the sets of a program's threads.
type builder struct {
	program *syntax.Prog
	states  map[string]uint16
	threads [][]uint32
}

// stateOf follows the threads to where they wait for a byte.
func (b *builder) stateOf(pending []uint32) uint16 {
	var waiting []uint32
	matched, kept := false, false
	for i := 0; i < len(pending); i++ {
		switch inst := &b.program.Inst[pending[i]]; inst.Op {
		case syntax.InstAlt:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstCapture:
			kept = true
		case syntax.InstMatch:
			matched = true
		default:
			waiting = append(waiting, pending[i])
		}
	}
	switch {
	case matched && !kept:
		return deadEnd
	case len(waiting) == 0:
		return undecided
	}
	slices.Sort(waiting)
	waiting = slices.Compact(waiting)
	key, _ := binary.Append(nil, binary.LittleEndian, waiting)
	if _, known := b.states[string(key)]; !known {
		b.states[string(key)], b.threads = uint16(len(b.threads)*halfRow), append(b.threads, waiting)
	}
	return b.states[string(key)]
}
