package stack

import "os"

// Region is where the stand-ins for AWS claim to be.
const Region = "us-east-1"

// The dummy keys that S3 takes.
const (
	AccessKey = "test"
	SecretKey = "testsecret"
)

// awsEnv makes an SDK's default chain find the dummy keys, and neither the user's own nor the metadata service.
var awsEnv = []string{
	"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=", "AWS_REGION=" + Region,
	"AWS_PROFILE=", "AWS_DEFAULT_PROFILE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_EC2_METADATA_DISABLED=true",
}
