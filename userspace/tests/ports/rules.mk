# SPDX-License-Identifier: MIT

# QUIC needs a key and a certificate. The client does not check whose they are.
$(BUILD)/tests/nginx.pem:
	$(call announce,CERT)
	$(Q)openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
		-subj /CN=localhost -keyout $@ -out $@
