package policy_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	. "contenox/internal/policy"
)

func TestWhatNamesTell(t *testing.T) {
	for want, names := range map[string]string{
		"secret": `.env~ #.env# .env.swp .env.local.bak .ENV-prod a/.secrets client_secret_12.apps.json x.ovpn .credentials.json.swp
			id_rsa.old .config/gh/hosts.yml prod.secret.tfvars terraform.tfstate.1.backup .s3cfg node_modules/.cache/.env .vscode/sftp.json`,
		"login": `.npmrc web/.npmrc~ terraform.tfvars gradle.properties .m2/settings.xml config/database.yml .bundle/config NuGet.Config`,
		"plain": `.env.example .env-sample sample.env id_rsa.pub id_rsa_test.go secrets.go secrets.md token.go credentials.py .env.d.ts
			.npmrc.example config .secrets.baseline node_modules/x/test/a.pem lib/site-packages/certifi/cacert.pem node_modules/x/.npmrc`,
	} {
		for name := range strings.FieldsSeq(names) {
			got := "plain"
			if SecretLooking(name) {
				got = "secret"
			} else if MayHoldLogin(name) {
				got = "login"
			}
			if got != want {
				t.Errorf("%s is %s, want %s", name, got, want)
			}
		}
	}
}

func TestAutoEditAsksBeforeWritingWhatOtherToolsObey(t *testing.T) {
	frozen, _ := Find("auto_edit", nil)
	e, err := Load(frozen)
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(`.github/workflows/a.yml svc/Jenkinsfile .VSCode/tasks.json lefthook.toml .claude/settings.json
		.mcp.json AGENTS.md docs/CLAUDE.md .cursor/rules/a.mdc .pre-commit-config.yaml .github/vendor/x/a.yml`) {
		expect(t, e, on("write_file", name), Approve)
		expect(t, e, on("read_file", name), Allow)
		if !e.Guards(name) || !Obeyed(name) {
			t.Errorf("the shell or a swarm may write %s", name)
		}
	}
	for name := range strings.FieldsSeq("Makefile package.json .gitignore node_modules/x/.travis.yml vendor/a.com/b/.travis.yml") {
		expect(t, e, on("write_file", name), Allow)
	}
}

func TestTargetsOfObeyedFiles(t *testing.T) {
	files := map[string]File{
		".husky/pre-commit": {Data: []byte("# not docs/old.sh\n\"$(dirname \"$0\")/../tools/lint\" README.md\npython3 -m checks.style\n")},
		"tools/lint":        {Data: []byte("#!/bin/sh\n. $ROOT/tools/lib.sh\n")},
		"CLAUDE.md":         {Data: []byte("docs/guide.md"), Link: true},
		".gitlab-ci.yml":    {Data: []byte("include: ['/ci/**.yml']\nscript: ./build.sh\n")},
		"ci/a/b.yml":        {Data: []byte("include: {local: more.yml}\n")},
		".pre-commit-config.yaml": {Data: []byte(
			"repos:\n- hooks:\n  - entry: python hooks/x.py\n    exclude: |\n      (?x)^(setup.py)$\n")},
	}
	covered := strings.Fields("tools/lint tools/lib.sh checks/style.py docs/guide.md ci/a/b.yml more.yml hooks/x.py")
	open := strings.Fields("README.md docs/old.sh build.sh setup.py")
	for _, name := range slices.Concat(covered, open) {
		if files[name].Data == nil {
			files[name] = File{Data: []byte("text")}
		}
	}
	tree := Tree{Names: slices.Sorted(maps.Keys(files)), Read: func(name string) (File, error) { return files[name], nil }}
	var targets Targets
	if err := targets.Follow(tree, slices.DeleteFunc(slices.Clone(tree.Names), func(name string) bool { return !Obeyed(name) })); err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.Concat(covered, open) {
		if got := targets.Covers(name); got != slices.Contains(covered, name) {
			t.Errorf("%s: covered is %t", name, got)
		}
	}
}

// unwalked fails a test that makes it look at the workspace.
type unwalked struct{ Files }

func TestTheVerdictOnAnOrdinaryWriteNeedsNoWalk(t *testing.T) {
	for name, want := range map[string]Action{"default": Approve, "auto_edit": Allow} {
		frozen, err := Find(name, nil)
		if err != nil {
			t.Fatal(err)
		}
		envelope, err := Load(frozen)
		if err != nil {
			t.Fatal(err)
		}
		envelope.Consult(unwalked{})
		if got, _ := envelope.Writable(); got != want {
			t.Errorf("under %s it is %s, want %s", name, got, want)
		}
	}
}
