package config

type origin struct{}
