package git

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Sieve picks the blobs that a search of a repository's objects notes.
type Sieve struct {
	// Key differs whenever the functions may answer otherwise.
	Key string
	// Name is given paths from the top of the checkout.
	Name func(full string) bool
	// Text is given the contents of each noted blob of up to 1 MiB, and its name if it has one.
	Text func(full string, data []byte) bool
	// IDs lists, sorted, the blobs to note whatever their names. It is no part of Key.
	IDs []string
}

// Suspect is a blob that a commit has under a name that the Sieve picks, or that no commit has at all.
type Suspect struct {
	Name string `json:",omitempty"`
	// Telling is the Sieve's verdict on its text.
	Telling bool `json:",omitempty"`
	// Sought is set if it is noted only for its id.
	Sought bool `json:",omitempty"`
	// Files are those that hold it.
	Files []string
}

// ObjectStore is all that a repository has or borrows, whether or not a ref leads there. What is
// found in it is kept in a folder, so that each object is looked at once.
type ObjectStore struct {
	// Suspects has them by id.
	Suspects map[string]Suspect
	// Stamp is how the object folders stood when they were listed.
	Stamp string
	// Sought is the digest of the IDs that were looked for.
	Sought string

	dirs   []string
	cache  string
	idSize int
	// files is nil unless the folders had to be listed.
	files *objectFiles
	lock  *flock.Flock
}

// SearchObjects starts no process unless there are new objects. Its folder in caches is locked until Close.
func (l Layout) SearchObjects(ctx context.Context, caches string, sieve Sieve) (*ObjectStore, error) {
	s := &ObjectStore{dirs: l.ObjectFolders(), cache: filepath.Join(caches, "objects-"+digest(l.Common, sieve.Key))}
	if err := os.MkdirAll(s.cache, 0o700); err != nil {
		return nil, err
	}
	_ = os.Chtimes(s.cache, time.Time{}, time.Now()) // It is kept while it is used.
	s.lock = flock.New(s.cache + "/lock")
	if _, err := s.lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	s.idSize = sha1.Size
	if config, _ := os.ReadFile(l.Common + "/config"); hasSHA256(string(config)) {
		s.idSize = sha256.Size
	}
	stamp := stampObjects(s.dirs)
	known := readJSON(s.cache+"/found", s)
	sought := digest(sieve.IDs...)
	if known && stamp != "" && s.Stamp == stamp && s.Sought == sought {
		return s, nil
	}
	s.Stamp, s.Sought = stamp, sought
	if err := s.update(ctx, sieve, known); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close lets others search.
func (s *ObjectStore) Close() error { return s.lock.Close() }

func hasSHA256(config string) bool {
	return strings.Contains(strings.ToLower(strings.Join(strings.Fields(config), "")), "objectformat=sha256")
}

// update takes in the objects that are new since the last search, if one is known.
func (s *ObjectStore) update(ctx context.Context, sieve Sieve, known bool) error {
	files, err := listObjects(s.dirs)
	if err != nil {
		return err
	}
	s.files = &files
	seen := map[string]bool{}
	if !known || !readJSON(s.cache+"/seen", &seen) {
		s.Suspects = map[string]Suspect{}
		clear(seen)
	}
	at := holders{packs: map[string]packIndex{}, loose: map[string][]string{}}
	var fresh bytes.Buffer
	listed := map[string]bool{}
	for _, file := range files.packs {
		index, err := readPackIndex(file, s.idSize)
		if err != nil {
			return err
		}
		at.packs[file], listed[file] = index, true
		for i := 0; !seen[file] && i < index.len(); i++ {
			fresh.WriteString(index.at(i) + "\n")
		}
	}
	for _, file := range files.loose {
		id := looseID(file)
		at.loose[id], listed[file] = append(at.loose[id], file), true
		if !seen[file] {
			fresh.WriteString(id + "\n")
		}
	}
	// A fetched pack repeats old blobs, on which its new ones are based.
	isOld := func(id string) bool { return slices.ContainsFunc(at.of(id), func(f string) bool { return seen[f] }) }
	maps.DeleteFunc(s.Suspects, func(_ string, suspect Suspect) bool { return suspect.Sought })
	if fresh.Len() > 0 {
		if err := s.sift(ctx, &fresh, sieve, isOld); err != nil {
			return err
		}
	}
	for _, id := range sieve.IDs {
		if _, noted := s.Suspects[id]; !noted && len(id) == 2*s.idSize {
			s.Suspects[id] = Suspect{Sought: true}
		}
	}
	for id, suspect := range s.Suspects {
		suspect.Files = at.of(id)
		s.Suspects[id] = suspect
	}
	maps.DeleteFunc(s.Suspects, func(_ string, suspect Suspect) bool { return suspect.Files == nil })
	// In this order, a crash can only have objects looked at again.
	if err := writeJSON(s.cache+"/found", s); err != nil {
		return err
	}
	return writeJSON(s.cache+"/seen", listed)
}

// holders tells which files hold an object.
type holders struct {
	packs map[string]packIndex
	loose map[string][]string
}

func (h holders) of(id string) []string {
	files := slices.Clone(h.loose[id])
	for file, index := range h.packs {
		if index.has(id) {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return files
}

// largestSifted bounds the blobs that are read, and those that are noted without a name.
const largestSifted = 1 << 20

// sift notes the suspects among the objects whose ids are listed.
func (s *ObjectStore) sift(ctx context.Context, ids *bytes.Buffer, sieve Sieve, isOld func(id string) bool) error {
	repo, err := s.bare()
	if err != nil {
		return err
	}
	var commits bytes.Buffer
	nameless := map[string]bool{}
	describe := call{args: []string{"cat-file", "--batch-check", "--buffer"}, stdin: ids}
	err = repo.eachRecord(ctx, describe, func(id, rest string) {
		kind, size, _ := strings.Cut(rest, " ")
		if n, _ := strconv.Atoi(size); kind == "blob" && n <= largestSifted {
			nameless[id] = true
		} else if kind == "commit" {
			commits.WriteString(id + "\n")
		}
	})
	if err != nil {
		return err
	}
	// Without a walk no parent is needed, which a shallow clone or a dropped commit may lack.
	list := "rev-list --objects --no-walk --filter=object:type=blob --missing=allow-any --stdin"
	added := map[string]string{}
	err = repo.eachRecord(ctx, call{args: strings.Fields(list), stdin: &commits}, func(id, name string) {
		delete(nameless, id)
		if s.Suspects[id].Name != "" {
			return
		}
		delete(s.Suspects, id)
		if name != "" && sieve.Name(name) {
			added[id] = name
		}
	})
	if err != nil {
		return err
	}
	for id := range nameless {
		if _, noted := s.Suspects[id]; !noted && !isOld(id) {
			added[id] = ""
		}
	}
	return s.note(ctx, repo, added, sieve)
}

// note adds blobs, which are given with their names, to the suspects.
func (s *ObjectStore) note(ctx context.Context, repo *Repo, names map[string]string, sieve Sieve) error {
	if len(names) == 0 {
		return nil
	}
	ids := slices.Sorted(maps.Keys(names))
	batch := call{args: []string{"cat-file", "--batch"}, stdin: strings.NewReader(strings.Join(ids, "\n") + "\n")}
	return repo.stream(ctx, batch, func(out *bufio.Reader) error {
		for _, id := range ids {
			data, err := readSmallObject(out, largestSifted)
			if err != nil {
				return err
			}
			s.Suspects[id] = Suspect{Name: names[id], Telling: data == nil || sieve.Text(names[id], data)}
		}
		return nil
	})
}

// bare is a repository that only borrows the objects. So no setting, graft or replacement
// of the real one bears on the answers, nor does its owner, and nothing is fetched.
func (s *ObjectStore) bare() (*Repo, error) {
	dir := s.cache + "/bare"
	config := "[core]\nbare = true\n"
	if s.idSize == sha256.Size {
		config += "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	err := errors.Join(
		os.MkdirAll(dir+"/.git/refs", 0o700),
		writeFile(dir+"/.git/HEAD", "ref: refs/heads/main\n"),
		writeFile(dir+"/.git/config", config),
		writeFile(dir+"/.git/objects/info/alternates", strings.Join(s.dirs, "\n")+"\n"))
	return Open(dir), err
}

// eachRecord gives each line of a call's output, cut at its first space.
func (r *Repo) eachRecord(ctx context.Context, c call, each func(first, rest string)) error {
	return r.stream(ctx, c, func(out *bufio.Reader) error {
		return eachLine(out, func(line []byte, _ bool) bool {
			first, rest, _ := strings.Cut(string(line), " ")
			each(first, rest)
			return true
		})
	})
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:12])
}

func readJSON(file string, into any) bool {
	data, err := os.ReadFile(file)
	return err == nil && json.Unmarshal(data, into) == nil
}

func writeJSON(file string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}
