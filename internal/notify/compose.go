package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

// descriptionLength is GitHub's limit, and below GitLab's.
const descriptionLength = 140

var commitInRevision = regexp.MustCompile(`sha1:([0-9a-f]{40})$`)

// IsCommitStatus reports whether a type of receiver takes the state of each commit.
func IsCommitStatus(receiver croftv1.NotificationType) bool {
	return receiver == croftv1.NotifyGitHub || receiver == croftv1.NotifyGitLab
}

// HasCommit reports whether a revision is that of a Git commit.
func HasCommit(revision string) bool { return commitInRevision.MatchString(revision) }

func compose(ctx context.Context, to Receiver, notice Notice) (*http.Request, error) {
	address, err := url.Parse(to.URL)
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return nil, errors.New("it needs an http or https URL, in url or in the Secret's key url")
	}
	if to.Token == "" && to.Type != croftv1.NotifySlack {
		return nil, errors.New("its Secret needs the key token")
	}
	target, header := to.URL, http.Header{"Content-Type": {"application/json"}, "User-Agent": {"croft"}}
	var body []byte
	switch to.Type {
	case croftv1.NotifyWebhook:
		body, err = json.Marshal(notice)
		signature := hmac.New(sha256.New, []byte(to.Token))
		signature.Write(body)
		header.Set("X-Croft-Signature-256", "sha256="+hex.EncodeToString(signature.Sum(nil)))
	case croftv1.NotifySlack:
		body, err = json.Marshal(slackMessageOf(notice))
	case croftv1.NotifyGitHub:
		target = githubAPI(address) + "/repos/" + repositoryOf(address) + "/statuses/" + commitOf(notice)
		header.Set("Authorization", "Bearer "+to.Token)
		header.Set("Accept", "application/vnd.github+json")
		body, err = json.Marshal(commitStatusOf(notice, "failure"))
	case croftv1.NotifyGitLab:
		target = address.Scheme + "://" + address.Host + "/api/v4/projects/" + url.PathEscape(repositoryOf(address)) + "/statuses/" + commitOf(notice)
		header.Set("Private-Token", to.Token)
		body, err = json.Marshal(commitStatusOf(notice, "failed"))
	}
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("its URL is malformed")
	}
	request.Header = header
	return request, nil
}

type slackMessage struct {
	Text     string `json:"text"`
	Markdown bool   `json:"mrkdwn"`
}

// slackMessageOf escapes the three characters with which a repository's text could mention people or forge links.
func slackMessageOf(notice Notice) slackMessage {
	text := fmt.Sprintf("%s: Sync %s: %s", notice.Reason, path.Join(notice.Cluster, notice.Namespace, notice.Name), notice.Message)
	return slackMessage{Text: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)}
}

// commitStatus serves both: GitLab takes context as another word for name.
type commitStatus struct {
	State       string `json:"state"`
	Context     string `json:"context"`
	Description string `json:"description"`
}

func commitStatusOf(notice Notice, failed string) commitStatus {
	status := commitStatus{State: "pending", Context: path.Join("croft", notice.Cluster, notice.Namespace, notice.Name)}
	switch notice.Kind {
	case Succeeded:
		status.State = "success"
	case Failed:
		status.State = failed
	}
	description := []rune(strings.Join(strings.Fields(notice.Message), " "))
	status.Description = string(description[:min(len(description), descriptionLength)])
	return status
}

func githubAPI(repository *url.URL) string {
	if repository.Host == "github.com" || strings.HasSuffix(repository.Host, ".ghe.com") {
		return "https://api." + repository.Host
	}
	return repository.Scheme + "://" + repository.Host + "/api/v3"
}

func repositoryOf(address *url.URL) string {
	return strings.TrimSuffix(strings.Trim(address.EscapedPath(), "/"), ".git")
}

func commitOf(notice Notice) string {
	return strings.TrimPrefix(commitInRevision.FindString(notice.Revision), "sha1:")
}
