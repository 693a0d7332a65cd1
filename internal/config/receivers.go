package config

import (
	"fmt"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/internal/notify"
)

// Receivers are where alerts go beside Kafka.
type Receivers struct {
	alertmanagers         []string
	url, urlFile          string
	alertmanager, webhook receiverAccess
}

type receiverAccess struct {
	token, tokenFile string
	tls              TLS
}

func (r *Receivers) declare() []Setting {
	return slices.Concat([]Setting{
		key("alerts.alertmanager.urls", &r.alertmanagers, nil, "The Alertmanagers to send alerts to, such as http://alertmanager:9093. List each member of a cluster.").flag("alertmanager"),
	}, r.alertmanager.declare("alerts.alertmanager"), []Setting{
		key("alerts.webhook.url", &r.url, "", "A URL to post alerts to, as JSON.").flag("webhook"),
		key("alerts.webhook.url_file", &r.urlFile, "", "A file that holds the URL, if that is a secret."),
	}, r.webhook.declare("alerts.webhook"))
}

func (a *receiverAccess) declare(receiver string) []Setting {
	return append([]Setting{
		key(receiver+".token", &a.token, "", "A bearer token, unless the URL has a user and password."),
		key(receiver+".token_file", &a.tokenFile, "", "A file that holds the token."),
	}, a.tls.declare(receiver)...)
}

func (a *receiverAccess) endpoint(receiver, url string) (*notify.Endpoint, error) {
	if err := a.tls.check(receiver); err != nil {
		return nil, err
	}
	token, err := Secret(a.token, a.tokenFile)
	if err != nil {
		return nil, err
	}
	config, err := a.tls.Config()
	if err != nil {
		return nil, err
	}
	return notify.NewEndpoint(url, token, config)
}

// Options reads the files that the settings name. Its errors quote no URL.
func (r *Receivers) Options(topic string) (notify.Options, error) {
	o := notify.Options{Topic: topic, Refresh: time.Minute}
	for _, url := range r.alertmanagers {
		endpoint, err := r.alertmanager.endpoint("alerts.alertmanager", url)
		if err != nil {
			return o, fmt.Errorf("the settings under alerts.alertmanager: %w", err)
		}
		o.Alertmanagers = append(o.Alertmanagers, endpoint)
	}
	url, err := Secret(r.url, r.urlFile)
	if err == nil && (url != "" || r.urlFile != "") {
		o.Webhook, err = r.webhook.endpoint("alerts.webhook", url)
	}
	if err != nil {
		return o, fmt.Errorf("the settings under alerts.webhook: %w", err)
	}
	return o, nil
}
