package testkit

import (
	"errors"
	"log"
	"os"
)

// Home returns a scratch home whose model gives these replies, for an Example,
// which has no [testing.T]. A fault ends the program, at the latest in remove.
func Home(replies ...Reply) (home string, remove func()) {
	w := &World{}
	w.Model = newModel(&w.faults)
	w.Model.Queue(replies...)
	var err error
	if w.Home, err = os.MkdirTemp("", "belay-example"); err == nil {
		err = w.WriteSettings(w.ModelSettings())
	}
	if err != nil {
		log.Fatal(err)
	}
	return w.Home, func() {
		w.Model.close()
		if err := errors.Join(append(w.faults.list, os.RemoveAll(w.Home))...); err != nil {
			log.Fatal(err)
		}
	}
}
