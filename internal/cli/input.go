package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"contenox/internal/engine"
	"contenox/internal/text"
)

// maxInput is the most that may be piped in.
const maxInput = 64 << 20

// readInput reads standard input to its end, however late that comes.
func readInput(ctx context.Context) (string, error) {
	var input strings.Builder
	done := make(chan error, 1)
	go func() {
		const small = 1 << 20
		n, err := io.Copy(&input, io.LimitReader(os.Stdin, small))
		if err == nil && n == small {
			// Room that is never filled costs no memory, but each step of growing leaves a copy behind.
			input.Grow(maxInput + 1 - small)
			_, err = io.Copy(&input, io.LimitReader(os.Stdin, maxInput+1-small))
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return "", err
		}
		if input.Len() > maxInput {
			return "", fmt.Errorf("the input is over the limit of %d MiB; pass it through head, tail or grep first", maxInput>>20)
		}
		return inputText(input.String())
	}
}

// readInputWithin gives up on input that has not ended after timeout, unless that is zero.
func readInputWithin(ctx context.Context, timeout time.Duration) (string, error) {
	if timeout == 0 {
		return readInput(ctx)
	}
	late := fmt.Errorf("%w, and the piped input has not ended", engine.TimedOut(timeout))
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, late)
	defer cancel()
	return readInput(ctx)
}

// inputWaits reports, without reading, whether standard input is a pipe that holds something.
func inputWaits() bool {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return false
	}
	if runtime.GOOS == "darwin" {
		return info.Size() > 0 // there an empty pipe that is closed polls as readable
	}
	polled := []unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}
	_, err = unix.Poll(polled, 0)
	return err == nil && polled[0].Revents&unix.POLLIN != 0
}

// inputText decodes piped bytes, and refuses those that a model could only make something up about.
func inputText(input string) (string, error) {
	if utf8.ValidString(input) && !strings.HasPrefix(input, "\ufeff") && !strings.Contains(input, "\x00") {
		return input, nil // the usual case, which is not worth a copy
	}
	decoded, err := text.Decode([]byte(input))
	if unreadable := strings.Count(decoded, "\x00") + strings.Count(decoded, "\uFFFD"); unreadable > utf8.RuneCountInString(decoded)/4 {
		return "", errors.New("the input is not text in UTF-8, or in UTF-16 with a byte order mark; pass it through iconv, strings or xxd first")
	}
	return decoded, err
}
