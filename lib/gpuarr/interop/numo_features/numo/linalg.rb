# frozen_string_literal: true

# On the load path only under the Numo alias.
Gpuarr.const_get(:NumoLinalg).define
