// Package protocols holds the built-in adapters, one in each package below it,
// and the tests that all of them pass.
package protocols
