package policy

import (
	"path"
	"strings"
)

// secretNames are files that exist to hold credentials.
const secretNames = `.env .env.* .env-* .env_* *.env .envrc .envrc.* .dev.vars .dev.vars.* .secrets .secrets.* .secret *.secret
	.netrc _netrc .authinfo .pgpass pgpass.conf .mylogin.cnf .htpasswd .htdigest proftpdpasswd
	.git-credentials .gitcookies .credentials .credentials.json .pypirc .dockercfg .s3cfg .passwd-s3fs .boto .tugboat .esmtprc .msmtprc
	.vault-token .vault_pass* .vault-pass* vault_pass.txt vault-password.txt credentials.tfrc.json
	credentials.json credentials.yml credentials.toml credentials.ini credentials.csv credentials.db *_credentials.json *_credentials.csv
	*_accesskeys.csv accesstokens.json access_tokens.db msal_token_cache.* token.pickle
	secrets.json secrets.yml secrets.toml secrets.ini secrets.properties secrets.txt *.secrets.json *.secret.exs secret_token.rb
	*.secret.tfvars secret*.tfvars *.tfstate *.tfstate.* *.decrypt.private.php .env.keys
	client_secret.json client_secret_*.json client_secrets.json *-firebase-adminsdk-*.json serviceaccountkey.json
	service-account-key.json service_account_key.json gha-creds-*.json
	kubeconfig kubeconfig.yml *.kubeconfig rclone.conf *.ovpn *.publishsettings *.pubxml.user
	sftp-config.json .ftpconfig .remote-sync.json filezilla.xml recentservers.xml sitemanager.xml robomongo.json credentials-config.json
	.bash_history .zsh_history .sh_history .mysql_history .psql_history .irb_history .python_history .node_repl_history
	*.pem *.key *.p8 *.p12 *.pfx *.pkcs12 *.ppk *.jks *.jceks *.keystore *.keytab *.private_key secring.gpg
	*.kdb *.kdbx *.psafe3 *.keychain *.keychain-db *.kwallet key4.db`

// secretPlaces are files that hold credentials when their folder has that name.
const secretPlaces = `.ssh/* .gnupg/* private-keys-v1.d/* .secrets/* .aws/credentials .cargo/credentials .gem/credentials
	.kube/config .docker/config.json .vscode/sftp.json gh/hosts.yml .config/hub age/keys.txt huggingface/token`

// sshKeys are private keys, unless an extension says otherwise.
const sshKeys = `id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_*_key deploy_key deploy-key`

// loginNames are settings of ordinary projects that people also put a login in.
const loginNames = `.npmrc .yarnrc .yarnrc.yml bunfig.toml .bunfig.toml pip.conf pip.ini .condarc auth.toml auth.json nuget.config
	gradle.properties local.properties key.properties keystore.properties signing.properties sentry.properties .sentryclirc
	settings.xml settings-security.xml credentials.xml credentials .terraformrc terraform.rc *.tfvars *.tfvars.json .gitconfig
	.my.cnf my.cnf .pg_service.conf .databrickscfg database.yml mongoid.yml wp-config.php local_settings.py settings.local.php
	local.settings.json appsettings.*.json application-local.* application-secret*.* *.private.env.json .runtimeconfig.json
	token.json *service-account*.json *service_account*.json *serviceaccount*.json secret.json secret.yml *-secret.yml *-secrets.yml
	.mcp.json mcp.json settings.local.json .aider.conf.yml webservers.xml datasources.local.xml *.postman_environment.json`

// loginPlaces are loginNames that only their folder gives away.
const loginPlaces = `.bundle/config .aws/config .cargo/config.toml .docker/config`

var (
	secretNameList  = listOf(secretNames)
	secretPlaceList = listOf(secretPlaces)
	sshKeyList      = listOf(sshKeys)
	loginNameList   = listOf(loginNames)
	loginPlaceList  = listOf(loginPlaces)
)

// SecretLooking reports whether a workspace-relative path is named like a file
// of credentials, or like an editor's or a person's spare copy of one. Letter
// case is ignored, as macOS ignores it.
func SecretLooking(rel string) bool {
	secret, _ := lookOf(rel)
	return secret
}

// MayHoldLogin reports whether a path is named like a settings file that is
// secret only for what somebody put in it, as .npmrc is.
func MayHoldLogin(rel string) bool {
	_, login := lookOf(rel)
	return login
}

// lookOf answers SecretLooking and MayHoldLogin at once. A search asks both of every file.
func lookOf(rel string) (secret, login bool) {
	name, place := namesOf(rel)
	secret = secretNameList().has(name) || secretPlaceList().has(place) || sshKeyList().has(name) && path.Ext(name) == ""
	login = loginNameList().has(name) || loginPlaceList().has(place)
	if (secret || login) && (isPublic(name) || Installed(rel)) {
		return false, false
	}
	return secret, login
}

// namesOf gives the name of the file that rel is, or is a spare copy of: bare,
// and after the name of its folder, if it is in one.
func namesOf(rel string) (name, place string) {
	dir, name := path.Split(rel)
	name = plainName(original(fold(name)))
	if dir == "" {
		return name, ""
	}
	return name, fold(path.Base(dir)) + "/" + name
}

// Original gives the path of the file that rel is a spare copy of, or else rel.
func Original(rel string) string { return path.Join(path.Dir(rel), original(path.Base(rel))) }

// original takes from a name what editors and people add when they keep a copy.
func original(name string) string {
	name = strings.TrimSuffix(strings.Trim(name, "#~"), " copy")
	switch ext := path.Ext(name); ext {
	case ".bak", ".backup", ".old", ".orig", ".save", ".rej":
		return original(strings.TrimSuffix(name, ext))
	case ".swp", ".swo":
		// Vim puts a dot before the name, unless it has one.
		name = strings.TrimSuffix(name, ext)
		if bare := strings.TrimPrefix(name, "."); secretNameList().has(plainName(bare)) || sshKeyList().has(bare) {
			return bare
		}
	}
	return name
}

// IsTemplate reports whether a file is named as one to copy and fill in.
func IsTemplate(rel string) bool {
	name := fold(path.Base(rel))
	return path.Ext(name) != ".md" && isPublic(name)
}

// isPublic spots what is named after a secret file and holds none: a template, a public key, a manual.
func isPublic(name string) bool {
	switch path.Ext(name) {
	case ".pub", ".md", ".tmpl", ".tpl", ".dist", ".defaults", ".schema":
		return true
	}
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' }) {
		if isTemplateWord(part) && (strings.HasPrefix(name, ".env") || strings.Contains("."+name+".", "."+part+".")) {
			return true
		}
	}
	return name == "known_hosts" || name == ".secrets.baseline" || strings.HasSuffix(name, ".d.ts")
}

func isTemplateWord(word string) bool {
	return word == "example" || word == "sample" || word == "template"
}
