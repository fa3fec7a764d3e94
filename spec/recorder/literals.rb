# frozen_string_literal: true

module Recorder
  # Source text for numbers and arrays. Ordinary floats are small multiples of 1/4, so that their sums and products are
  # exact in any order and in either precision.
  module Literals
    def list(items) = "[#{items.join(",")}]"

    def args(*items) = items.flatten.compact.then { _1.empty? ? "" : "(#{_1.join(", ")})" }

    def number(type, domain = :any)
      return int(0..1).to_s if type == "Bit"
      return "Complex(#{number("DFloat", domain)},#{number("DFloat", domain)})" if COMPLEXES.include?(type)

      case domain
      when Range then (domain.begin.is_a?(Float) ? int(domain).round(3) : int(domain)).to_s
      when :nonzero then "#{"-" if !UNSIGNED.include?(type) && chance(0.4)}#{number(type, :positive)}"
      else (FLOATS.include?(type) ? float(domain) : integer(type, domain)).to_s
      end
    end

    def float(domain)
      case domain
      when :any then int(-24..24) / 4.0
      when :positive then int(1..24) / 4.0
      when :factor then pick(%w[0.5 1 2 -1 -2 1.5])
      when :nan then chance(0.25) ? "Float::NAN" : float(:any)
      when :special then chance(0.5) ? pick(%w[Float::NAN Float::INFINITY -Float::INFINITY -0.0 0.0]) : float(:any)
      end
    end

    def integer(type, domain)
      unsigned = UNSIGNED.include?(type)
      case domain
      when :positive then int(1..9)
      when :factor then pick(%w[1 1 2 2 3] + (unsigned ? [] : %w[-1 -2]))
      when :wide then XM.const_get(type).then { chance(0.2) ? pick(_1::MIN + 1, _1::MAX) : int(_1::MIN + 1.._1::MAX) }
      else int(unsigned ? 0..12 : -9..9)
      end
    end

    # A Ruby scalar that +type+ can hold.
    def scalar(type, domain = :any) = number(INEXACT.include?(type) && chance(0.3) ? "Int32" : type, domain)

    def nested(type, dims, domain = :any)
      count = count_of(dims)
      values = if domain == :distinct
                 some(UNSIGNED.include?(type) ? 0..120 : -60..60, count).map { FLOATS.include?(type) ? _1 / 4.0 : _1 }
               else
                 Array.new(count) { number(type, domain) }
               end
      dims.reverse.inject(values) { |items, n| items.each_slice(n).map { list(_1) } }.first
    end

    def literal(type, dims, domain = :any) = "XM::#{type}#{nested(type, dims, domain)}"

    # Returns [base shape, code that turns such a base into a view of shape +dims+].
    def view_of(dims)
      axis = int(0...dims.size)
      case (kind = int(dims.size > 1 ? 0..8 : 0..5))
      when 0 then [dims, chance(0.4) ? ".reverse" : ".reverse(#{axis})"]
      when 1..5 then indexed_view(dims, axis, kind)
      when 6, 7 then [dims.reverse, ".transpose"]
      else
        order = shuffle(0...dims.size)
        [Array.new(dims.size) { dims[order.index(_1)] }, ".transpose(#{order.join(",")})"]
      end
    end

    def indexed_view(dims, axis, kind)
      n = dims[axis]
      resized = ->(length) { dims.dup.tap { _1[axis] = length } }
      index = ->(text) { list(Array.new(dims.size) { _1 == axis ? text : "true" }) }
      case kind
      when 1 then [resized[2 * n - 1], index[pick("(0..)%2", "(-1..0)%-2")]]
      when 2 then [resized[n + 1], index[pick("1..", "0..-2")]]
      when 3, 4 then [resized[n + 1], index[list(some(0..n, n))]]
      else count_of(dims) > 8 ? [dims, index["(-1..0)%-1"]] : [dims + [2], "[false,#{int(0..1)}]"]
      end
    end

    def layout(dims, views = 0.55)
      return [dims, ""] unless chance(views)

      base, code = view_of(dims)
      return [base, code] unless count_of(base) <= 12 && chance(0.25)

      view_of(base).then { |outer, first| [outer, first + code] }
    end

    # An array of shape +dims+, often non-contiguous.
    def array(type, dims = shape, domain = :any) = layout(dims).then { |base, code| literal(type, base, domain) + code }

    # Statements that bind +a+ to a base array and +v+ to it or to a view of it of shape +dims+.
    def base_and_view(type, dims, domain = :any)
      layout(dims, 0.7).then { |base, code| "a = #{literal(type, base, domain)}; v = a#{code}" }
    end

    # A right-hand side for a region of shape +dims+. Ruby Arrays do not broadcast, so they match exactly.
    def assigned(type, dims)
      return scalar(type) if dims.empty? || chance(0.3)
      return nested(type, dims) if chance(0.25)

      REALS.include?(type) && chance(0.25) ? array(real_type, narrower(dims), :positive) : array(type, narrower(dims))
    end

    def power(type, dims)
      if INTS.include?(type)
        return "#{array(type, dims, :factor)}**#{pick(int(0..5).to_s, array(type, narrower(dims), 0..4))}"
      end
      if COMPLEXES.include?(type)
        return "#{array(type, dims, 0.5..2.0)}**#{pick(int(-2..3), 0.5, array(type, narrower(dims), -1.0..1.0))}"
      end

      pick("#{array(type, dims, :nonzero)}**#{int(-3..5)}",
           "#{array(type, dims, :positive)}.pow(#{array(type, narrower(dims), -2.0..2.0)})",
           "#{pick(2, 1.5)}**#{array(type, dims)}")
    end
  end
end
