package stack

import "github.com/spanieldb/spaniel/internal/instance"

const storageKey = "extensions::spaniel_storage::"

// FromS3 makes a node keep nothing on disk that is published, and scan S3 itself.
func FromS3() instance.Settings {
	return instance.Settings{storageKey + "s3::cache_mib": 0, storageKey + "lambda::function": ""}
}

// ThroughLambda makes a node keep nothing on disk that is published, and send even the smallest scan of S3 to Lambda.
func ThroughLambda(concurrency int) instance.Settings {
	return instance.Settings{storageKey + "s3::cache_mib": 0, storageKey + "lambda::min_rows": 1, storageKey + "lambda::concurrency": concurrency}
}
