package toolward

import "encoding/json"

type stateOperation uint32

const (
	getState stateOperation = iota
	setState
	deleteState
	listState
)

// GetState decodes the JSON stored under key into value, and says whether there was any. It needs state:read.
func GetState(key string, value any) (bool, error) {
	stored, err := useState(getState, key, nil)
	if err != nil || stored == nil {
		return false, err
	}
	return true, json.Unmarshal(stored, value)
}

// SetState stores value as JSON. It needs state:write, and is kept only if the call succeeds.
func SetState(key string, value any) error {
	encoded, err := json.Marshal(value)
	if err == nil {
		_, err = useState(setState, key, encoded)
	}
	return err
}

// DeleteState forgets key. It needs state:write.
func DeleteState(key string) error {
	_, err := useState(deleteState, key, nil)
	return err
}

// StateKeys lists the keys that start with prefix, in order. It needs state:read.
func StateKeys(prefix string) (keys []string, err error) {
	listed, err := useState(listState, prefix, nil)
	if err == nil {
		err = json.Unmarshal(listed, &keys)
	}
	return keys, err
}
