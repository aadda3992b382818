package bench

import "fmt"

var (
	services = [...]string{
		"albatross", "bittern", "cormorant", "dunlin", "egret", "fulmar", "gannet", "heron", "ibis", "jackdaw",
		"kestrel", "lapwing", "merlin", "nuthatch", "osprey", "petrel", "quail", "redstart", "siskin", "tern",
	}
	subjects = [...]string{
		"release branch", "staging cluster", "on-call rotation", "billing dashboard", "backup bucket",
		"feature flag", "message queue", "canary region", "incident channel", "database replica",
	}
)

const topics = len(services) * len(subjects)

// topic is one thing that a team might remember and an agent might ask.
type topic int

func (t topic) String() string {
	return fmt.Sprintf("%s of the %s service", subjects[int(t)/len(services)%len(subjects)], services[int(t)%len(services)])
}

func (t topic) question() string { return fmt.Sprintf("What is the %s?", t) }

func (t topic) fact(mark string) string {
	return fmt.Sprintf("The %s is named %s %d. It was agreed at the spring planning meeting.", t, mark, int(t))
}
