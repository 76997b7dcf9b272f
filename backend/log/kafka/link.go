package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/IBM/sarama"
	"github.com/rcrowley/go-metrics"
)

// Nothing reads sarama's meters, and the first one would start a goroutine that never ends.
func init() { metrics.UseNilMetrics = true }

var errAuthentication = errors.New("authentication failed (check sasl)")

// protocol is the first Kafka with topic ids. Newer ones speak it too.
var protocol = sarama.V2_8_0_0

// requestTimeout is how long a silent broker is waited for, beyond any time that it was asked to wait.
const requestTimeout = 5 * time.Second

// saramaConfig is for connections that are cut when ctx ends, which is the only way to interrupt sarama.
func (o Options) saramaConfig(ctx context.Context) *sarama.Config {
	config := sarama.NewConfig()
	config.ClientID, config.Version = "spaniel", protocol
	config.Metadata.AllowAutoTopicCreation = false
	config.Net.ReadTimeout, config.Net.WriteTimeout = requestTimeout+o.FetchWait, requestTimeout
	config.Net.TLS.Enable, config.Net.TLS.Config = o.TLS != nil, o.TLS
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, dialFunc(func(network, address string) (net.Conn, error) {
		// The cluster may name brokers that the configuration does not.
		if err := o.checkBroker(address); err != nil {
			return nil, err
		}
		conn, err := (&net.Dialer{Timeout: requestTimeout}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &boundConn{Conn: conn, unbind: context.AfterFunc(ctx, func() { conn.Close() })}, nil
	})
	if o.SASL != nil {
		o.SASL.configure(ctx, config)
	}
	return config
}

type dialFunc func(network, address string) (net.Conn, error)

func (f dialFunc) Dial(network, address string) (net.Conn, error) { return f(network, address) }

// boundConn is a connection that a context closes.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c *boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// link is one goroutine's connection to one broker at a time.
type link struct {
	life   context.Context
	config *sarama.Config
	broker *sarama.Broker
	unbind func() bool
}

func newLink(ctx context.Context, options Options) *link {
	return &link{life: ctx, config: options.saramaConfig(ctx)}
}

// use runs f on a connection to a broker. The connection is kept for the next call unless f fails.
func (l *link) use(address string, f func(*sarama.Broker) error) error {
	err := l.connect(address)
	if err == nil {
		err = f(l.broker)
	}
	if err == nil {
		return nil
	}
	l.close()
	if hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET); hungUp && !errors.Is(err, errAuthentication) {
		return fmt.Errorf("broker %s hung up, as it does when it stops or expects tls or sasl: %w", address, err)
	}
	return fmt.Errorf("broker %s: %w", address, err)
}

func (l *link) connect(address string) error {
	if l.broker != nil && l.broker.Addr() == address {
		return nil
	}
	err := l.open(address, l.config)
	if err != nil && l.config.Net.SASL.Enable && !errors.Is(err, os.ErrDeadlineExceeded) && l.answersStrangers(address) {
		return fmt.Errorf("%w: %w", errAuthentication, err)
	}
	return err
}

// answersStrangers tells a failed sign-in from a failed connection, since some brokers just hang up on a wrong password.
// It sends the one request that needs no sign-in.
func (l *link) answersStrangers(address string) bool {
	anonymous := *l.config
	anonymous.Net.SASL.Enable, anonymous.ApiVersionsRequest = false, false
	if l.open(address, &anonymous) != nil {
		return false
	}
	_, err := l.broker.ApiVersions(&sarama.ApiVersionsRequest{})
	return err == nil
}

func (l *link) open(address string, config *sarama.Config) error {
	l.close()
	broker := sarama.NewBroker(address)
	// Closing the broker, unlike its socket, also ends a wait that a quota has imposed.
	l.broker, l.unbind = broker, context.AfterFunc(l.life, func() { broker.Close() })
	if err := broker.Open(config); err != nil {
		return err
	}
	_, err := broker.Connected()
	return err
}

func (l *link) close() {
	if l.broker != nil {
		l.unbind()
		l.broker.Close()
		l.broker = nil
	}
}

// refusal is a reply's error code as an error, which is nil for success.
func refusal(code sarama.KError) error {
	if code == sarama.ErrNoError {
		return nil
	}
	return code
}
