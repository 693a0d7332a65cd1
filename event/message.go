package event

// Message is an event as it was read, with the link that it may carry.
type Message struct {
	Event
	// Anonymous, unless empty, is the id used before logging in. It equals User
	// if the event has no other, and otherwise the event links the two.
	Anonymous string
}

// Links reports whether m links an anonymous id to a known one.
func (m Message) Links() bool { return m.Anonymous != "" && m.Anonymous != m.User }

// LinkOnly reports whether m only links two ids, and belongs in no history.
func (m Message) LinkOnly() bool { return m.Type == "" }
