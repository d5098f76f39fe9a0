// Package e2e tests the promises of the Sluice binary on real servers. Its tests have the build tag real.
package e2e
