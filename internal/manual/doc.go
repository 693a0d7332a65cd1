// Package manual has only tests. They read README.md and docs/, check the links, and
// run the commands, so that the manual cannot drift from the product.
package manual
