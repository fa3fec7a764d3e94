# frozen_string_literal: true

module Gpuarr
  # Puts the user's text into CUDA source. Code goes in as it is, and a name only if it is nothing but a name.
  # @api private
  module KernelSource
    # Generated names begin with an underscore.
    NAME = /\A[A-Za-z][A-Za-z0-9_]{0,199}\z/

    module_function

    def identifier(name, role)
      text = name.to_s.b if name.is_a?(String) || name.is_a?(Symbol)
      return -text.force_encoding(Encoding::UTF_8) if NAME.match?(text)

      raise ArgumentError, "#{role} must be letters, digits and underscores, from a letter on, " \
                           "not #{Native.describe(name)}"
    end

    # The compiler's messages then count the lines of this piece, under its label.
    def piece(label, code)
      raise TypeError, "#{label} must be a String of CUDA code, not #{Native.describe(code)}" unless code.is_a?(String)

      code.empty? ? "" : %(\n#line 1 "#{label}"\n#{code.chomp.b}\n#line 1 "generated"\n)
    end
  end
  private_constant :KernelSource
end
