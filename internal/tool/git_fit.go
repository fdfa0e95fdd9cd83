package tool

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"contenox/internal/change"
	"contenox/internal/mission"
	"contenox/internal/text"
)

// shortDiff is the size under which a list of the files would only repeat the patches' headings.
const shortDiff = 2000

// fitDiff lays a diff out in room bytes: statistics, what is left out, then the
// patches that fit. The other patches and the full listing go to More.
func fitDiff(heading string, sides []diffSide, files []*diffFile, room int, statOnly bool) Result {
	bySide := make([][]*diffFile, len(sides))
	patches := 0
	for _, file := range files {
		bySide[file.side] = append(bySide[file.side], file)
		patches += len(file.Patch)
	}
	room -= len(heading)
	reserve := min(room/3, 600) // for saying what is left out
	share := max(room/3, room-reserve-patches) / len(sides)
	needsName := func(file *diffFile) bool { return file.Status != 'M' || file.note != "" || file.Patch == "" }
	speaksForItself := !statOnly && patches < min(shortDiff, room/2) && !slices.ContainsFunc(files, needsName)
	var out, more, listings strings.Builder
	out.WriteString(heading)
	for i, side := range sides {
		title := text.Line(side.label, 200) + ": " + diffTotals(bySide[i]) + "\n"
		listing := ""
		if !speaksForItself {
			listing = listFiles(bySide[i])
		}
		if len(title)+len(listing) > share && listing != "" {
			listings.WriteString(title + listing)
			listing = listFolders(bySide[i], share-len(title))
		}
		out.WriteString(title + listing)
	}
	choosePatches(files, room-reserve-(out.Len()-len(heading)))
	if !statOnly {
		out.WriteString(leftOut(files, reserve-60))
	}
	seen := &mission.Seen{Excepted: map[string]string{}}
	for i, side := range sides {
		label := ""
		if len(sides) > 1 {
			label = "== " + side.label + " ==\n"
		}
		outLabel, moreLabel := "\n"+label, label
		for _, file := range bySide[i] {
			if file.shown > 0 {
				out.WriteString(outLabel + file.Patch[:file.shown])
				outLabel = ""
			}
			if rest := file.Patch[file.shown:]; rest != "" {
				more.WriteString(moreLabel)
				if moreLabel = ""; file.shown > 0 {
					out.WriteString("[continued in read_more]\n")
					more.WriteString("[" + change.Quote(file.Path) + ", continued]\n")
				}
				seen.Spans = append(seen.Spans, mission.Span{Path: file.Path, From: more.Len(), To: more.Len() + len(rest)})
				more.WriteString(rest)
			}
		}
	}
	accountFor(files, seen)
	return Result{Text: out.String(), More: more.String() + listings.String(), Seen: seen}
}

// accountFor fills in seen. A file that is both staged and unstaged counts only
// when both of its patches do.
func accountFor(files []*diffFile, seen *mission.Seen) {
	unread, unreachable, needed := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, file := range files {
		seen.Changed = append(seen.Changed, file.Path)
		if file.exception != "" {
			seen.Excepted[file.Path] = file.exception
		} else {
			needed[file.Path] = true
		}
		if file.Partial || file.Patch == "" {
			unreachable[file.Path] = true
		}
		if file.shown < len(file.Patch) || file.LongLines > 0 {
			unread[file.Path] = true
		}
	}
	slices.Sort(seen.Changed)
	seen.Changed = slices.Compact(seen.Changed)
	seen.Whole = slices.DeleteFunc(slices.Clone(seen.Changed), func(name string) bool { return unread[name] || unreachable[name] })
	seen.Spans = slices.DeleteFunc(seen.Spans, func(s mission.Span) bool { return unreachable[s.Path] })
	maps.DeleteFunc(seen.Excepted, func(name, _ string) bool { return needed[name] })
}

// choosePatches marks what is shown. Folders take turns, so that a large change
// is sampled across its breadth, and files that need not be read come last.
func choosePatches(files []*diffFile, room int) {
	turn, taken := map[*diffFile]int{}, map[string]int{}
	for _, file := range files {
		dir := path.Dir(file.Path)
		if turn[file] = taken[dir]; file.exception != "" {
			turn[file] += len(files)
		}
		taken[dir]++
	}
	queue := slices.SortedStableFunc(slices.Values(files), func(a, b *diffFile) int { return turn[a] - turn[b] })
	worthStarting := room / 4
	var first *diffFile
	for _, file := range queue {
		if len(file.Patch) <= room {
			file.shown = len(file.Patch)
			room -= file.shown
		} else if first == nil {
			first = file
		}
	}
	if first != nil && room > worthStarting {
		first.shown = len(wholeLines(first.Patch, room-30))
	}
}

// leftOut states every omission in at most about room bytes.
func leftOut(files []*diffFile, room int) string {
	groups := map[string][]string{}
	for _, file := range files {
		if file.note != "" {
			groups[file.note] = append(groups[file.note], file.Path)
		}
		if file.shown < len(file.Patch) {
			const note = "no room: use read_more or ask by path"
			groups[note] = append(groups[note], file.Path)
		}
	}
	var out strings.Builder
	for _, note := range slices.Sorted(maps.Keys(groups)) {
		line := fmt.Sprintf("Left out (%s): %s", note, text.Count(len(groups[note]), "file"))
		for n := 5; n > 0; n-- {
			if names := text.Line(text.Some(groups[note], n), room); len(line)+len(names)+3 <= room/len(groups) {
				line += ": " + names
				break
			}
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

func diffTotals(files []*diffFile) string {
	if len(files) == 0 {
		return "no changes"
	}
	added, removed, statuses := 0, 0, map[byte]int{}
	for _, file := range files {
		added, removed = added+file.Added, removed+file.Removed
		statuses[file.Status]++
	}
	var kinds []string
	for i, kind := range []string{"new", "deleted", "renamed", "in conflict"} {
		if n := statuses["ADRU"[i]]; n > 0 {
			kinds = append(kinds, fmt.Sprintf(", %d %s", n, kind))
		}
	}
	return fmt.Sprintf("%s%s, +%d -%d", text.Count(len(files), "file"), strings.Join(kinds, ""), added, removed)
}

func listFiles(files []*diffFile) string {
	var out strings.Builder
	for _, file := range files {
		name := change.Quote(file.Path)
		if file.OldPath != "" {
			name = change.Quote(file.OldPath) + " -> " + name
		}
		if fmt.Fprintf(&out, "%c %s +%d -%d", file.Status, name, file.Added, file.Removed); file.note != "" {
			out.WriteString(" (" + file.note + ")")
		}
		out.WriteByte('\n')
	}
	return out.String()
}

// listFolders sums files up by folder, as deep as fits in room bytes.
func listFolders(files []*diffFile, room int) string {
	const title = "By folder (read_more lists every file):\n"
	room -= len(title)
	for depth := 6; ; depth-- {
		groups := map[string][]*diffFile{}
		for _, file := range files {
			parts := strings.Split(path.Dir(file.Path), "/")
			dir := strings.Join(parts[:min(depth, len(parts))], "/")
			groups[dir] = append(groups[dir], file)
		}
		var out strings.Builder
		for _, dir := range slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
			return cmp.Or(len(groups[b])-len(groups[a]), cmp.Compare(a, b))
		}) {
			if group := groups[dir]; len(group) <= 3 {
				out.WriteString(listFiles(group))
			} else {
				out.WriteString(change.Quote(dir) + "/ " + diffTotals(group) + "\n")
			}
		}
		if out.Len() <= room {
			return title + out.String()
		}
		if depth == 1 {
			shown := wholeLines(out.String(), room-30)
			return title + shown + "and " + text.Count(strings.Count(out.String()[len(shown):], "\n"), "more line") + "\n"
		}
	}
}
