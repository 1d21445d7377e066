package tree

// Fingerprint is a number like RowHash, which may be negative. Every engine has it, even where it is too slow to find changes by.
const Fingerprint Op = "fingerprint"
