# frozen_string_literal: true

require "numo/narray"

module Recorder
  # What snippets call the library.
  XM = Numo

  # Runs snippets on the real Numo, and gives their results in the form that ConformanceCase reads.
  module Oracle
    module_function

    # Sees XM, and no local variables.
    def fresh_binding = binding

    def evaluate(code)
      encode(fresh_binding.eval(code))
    rescue StandardError, ScriptError, NoMemoryError, SystemStackError => e
      { "raise" => short_name(e.class), "message" => e.message.dup.force_encoding("UTF-8").scrub[0, 200] }
    end

    def short_name(owner) = owner.name.to_s.delete_prefix("#{XM}::")

    def encode(value)
      case value
      when nil, true, false, Integer then value
      when Float then value.finite? ? value : { "float" => value.to_s }
      when Array then value.map { encode(_1) }
      when String then value.b.match?(/\A[ -~\n]*\z/) ? value.gsub("#{XM}::", "XM::") : tagged(value)
      else tagged(value)
      end
    end

    def tagged(value)
      case value
      when Complex then { "complex" => encode(value.rect) }
      when Rational then { "rational" => value.to_s }
      when Symbol then { "symbol" => value.to_s }
      when Module then { "class" => short_name(value) }
      when String then { "hex" => value.unpack1("H*") }
      when XM::NArray
        { "narray" => short_name(value.class), "shape" => value.shape,
          "values" => value.size.zero? ? [] : encode(value.to_a.flatten) }
      else { "object" => short_name(value.class) }
      end
    end

    # Whether two encoded results agree, but for rounding.
    def same?(want, got, tolerance)
      return false unless want.instance_of?(got.class)

      case want
      when Float then near?(want, got, tolerance)
      when Array then want.size == got.size && want.zip(got).all? { same?(_1, _2, tolerance) }
      when Hash then same_tagged?(want, got, tolerance)
      else want == got
      end
    end

    def same_tagged?(want, got, tolerance)
      parts = [want["complex"], got["complex"]]
      return near?(*parts.map { Complex(*_1) }, tolerance) if parts.flatten.all?(Float)

      type = want.fetch("narray", "RObject")
      tolerance = type.start_with?("S") ? 1e-5 : 1e-12 unless type == "RObject"
      want.all? { |key, value| same?(value, got[key], tolerance) }
    end

    def near?(want, got, tolerance) = (want - got).abs <= tolerance * [want.abs, 1].max
  end
end
