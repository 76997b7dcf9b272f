package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"
	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/xdg-go/scram"
)

// The SASL mechanisms.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	MSKIAM      = "AWS_MSK_IAM"
)

// SASL is how to sign in. MSKIAM takes a region and the AWS SDK's usual credentials, the others a name and password.
type SASL struct {
	Mechanism          string
	Username, Password string
	Region             string
}

func (s *SASL) validate() error {
	switch s.Mechanism {
	case Plain, ScramSHA256, ScramSHA512:
		if s.Username == "" || s.Password == "" || s.Region != "" {
			return fmt.Errorf("%s takes sasl::username and sasl::password, and no sasl::region", s.Mechanism)
		}
	case MSKIAM:
		if s.Region == "" || s.Username != "" || s.Password != "" {
			return errors.New(MSKIAM + " takes sasl::region, and no sasl::username or sasl::password")
		}
	default:
		return fmt.Errorf("sasl::mechanism must be %s, %s, %s or %s", Plain, ScramSHA256, ScramSHA512, MSKIAM)
	}
	return nil
}

// sendsSecret reports whether someone who overhears the exchange can sign in.
func (s *SASL) sendsSecret() bool { return s.Mechanism == Plain || s.Mechanism == MSKIAM }

// configure makes connections sign in. The search for AWS credentials stops when ctx ends.
func (s *SASL) configure(ctx context.Context, config *sarama.Config) {
	sasl := &config.Net.SASL
	sasl.Enable, sasl.Mechanism, sasl.User, sasl.Password = true, sarama.SASLMechanism(s.Mechanism), s.Username, s.Password
	switch s.Mechanism {
	case ScramSHA256:
		sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: scram.SHA256} }
	case ScramSHA512:
		sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: scram.SHA512} }
	case MSKIAM:
		sasl.Mechanism, sasl.TokenProvider = sarama.SASLTypeOAuth, iamTokens(ctx, s.Region)
	}
}

type scramClient struct {
	*scram.ClientConversation
	hash scram.HashGeneratorFcn
}

// Begin leaves name and password as they are, since Kafka does not apply SASLprep either.
func (c *scramClient) Begin(username, password, authorizationID string) error {
	client, err := c.hash.NewClientUnprepped(username, password, authorizationID)
	if err == nil {
		c.ClientConversation = client.NewConversation()
	}
	return err
}

type tokenFunc func() (*sarama.AccessToken, error)

func (f tokenFunc) Token() (*sarama.AccessToken, error) { return f() }

// iamTokens signs a token for each sign-in, with credentials that the SDK caches and renews.
func iamTokens(ctx context.Context, region string) tokenFunc {
	aws, configErr := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(region))
	return func() (*sarama.AccessToken, error) {
		if configErr != nil {
			return nil, configErr
		}
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		token, _, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, region, aws.Credentials)
		return &sarama.AccessToken{Token: token}, err
	}
}
