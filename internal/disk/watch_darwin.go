package disk

// NewWatcher gives nil: macOS has no watch that is both cheap and complete, so each folder is listed anew.
func NewWatcher() *Watcher { return nil }

func (*Watcher) add(string) (int, bool) { return 0, false }

func (*Watcher) events() []event { return nil }

func (*Watcher) release() {}
