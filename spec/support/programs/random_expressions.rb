# frozen_string_literal: true

module Programs
  # The Generator's expressions. Each broadcasts to the shape that it is asked for.
  module RandomExpressions
    EXPRESSIONS = { arithmetic: 8, with_scalar: 5, unary: 2, converted: 1.5, counted_mask: 1, transcendental: 0.7,
                    reduced_back: 2.5, viewed: 2, copied: 0.7, ordered: 0.5, shared: 1.5 }.freeze

    private

    # A numeric term. Most of its leaves are views of +@focus+, when a statement has set one.
    def expression(shape, depth = between(1, 3))
      return leaf(shape) if depth.zero?

      result = term(send(weighted(EXPRESSIONS), shape, depth - 1))
      result.value.is_a?(Model::Estimate) ? term("(#{result} * 8 + 0.37).floor") : result
    end

    def operand(shape, depth) = expression(chance(0.3) ? thinned(shape) : shape, between(0, depth))

    def thinned(shape) = shape.drop(between(0, shape.size - 1)).map { chance(0.35) ? 1 : _1 }

    def leaf(shape)
      alike = variables.select { _1.shape == shape }
      base = alike.any? && chance(0.6) ? pick(alike) : variable
      numeric(fitted(@focus && chance(0.6) ? @focus : base, shape))
    end

    def numeric(array) = array.bit? ? term("XM::#{pick(@types)}.cast(#{array})") : array

    def floating(array) = array.type.float? ? array : term("XM::#{pick(%w[SFloat DFloat])}.cast(#{array})")

    def operator(*arrays)
      integers = arrays.none? { _1.type.float? } && arrays.map(&:type).uniq.one?
      pick(%w[+ + + - - - * * /] + (integers ? %w[% & | ^] : []))
    end

    def scalar(array)
      return pick([0, 1]) if array.bit?
      return pick(%w[Float::NAN Float::INFINITY -0.0]) if array.type.float? && chance(0.02)

      pick(array.type.float? && chance(0.6) ? [0.5, 0.25, -1.5, 2.0, 0.1, 1.0, 0.0] : [0, 1, 2, 2, 3, 3, 5, -1, -2])
    end

    def arithmetic(shape, depth)
      left, right = [expression(shape, depth), operand(shape, depth)].shuffle(random: @random)
      "(#{left} #{operator(left, right)} #{right})"
    end

    def with_scalar(shape, depth)
      array = expression(shape, depth)
      return "(#{array} #{pick(%w[+ - *])} #{read_scalar})" if chance(0.12)
      return "(#{array} * 0.5)" if chance(0.05)
      return "(#{scalar(array)} #{pick(%w[+ - * /])} #{array})" if chance(0.25)

      "(#{array} #{operator(array)} #{scalar(array)})"
    end

    def read_scalar
      array = numeric(variable)
      chance(0.5) ? element_of(array) : "#{array}.#{pick(%w[min max])}"
    end

    def element_of(array) = "#{array}[#{array.shape.map { between(-_1, _1 - 1) }.join(", ")}]"

    def unary(shape, depth)
      array = expression(shape, depth)
      only_floats = array.type.float? ? ["#{array}.floor", "XM::NMath.sqrt(#{array}.abs)"] : ["(~#{array})"]
      pick(["(-#{array})", "#{array}.abs", "#{array}.square", "#{array}.clip(1, 4)", *only_floats])
    end

    def converted(shape, depth)
      "XM::#{pick(chance(0.7) ? @types : Generator::TYPES)}.cast(#{expression(shape, depth)})"
    end

    def counted_mask(shape, depth) = numeric(condition(shape, depth)).text

    def transcendental(shape, depth)
      "XM::NMath.#{pick(%w[sin cos tanh atan erf])}(#{floating(expression(shape, depth))})"
    end

    # An array against reductions of itself, as in softmax and standardising.
    def reduced_back(shape, depth)
      array = expression(shape, between(0, depth))
      axes = chance(0.3) ? [-1] : random_axes(array)
      Array.new(between(1, 2)) { misplaced(exact(reduction(array, axes, keepdims: true)), array.shape) }
           .reduce(array) { |left, right| term("(#{left} #{pick(%w[- - + * /])} #{right})") }.text
    end

    # Now and then a row meets the reduction of another row.
    def misplaced(reduced, shape)
      return reduced if chance(0.65)

      chance(0.6) ? term(reversed(reduced)) : fitted(reduced, shape)
    end

    def viewed(shape, depth) = fitted(expression(chance(0.5) ? shape : variable.shape, depth), shape).text

    def copied(shape, depth)
      array = expression(shape, depth)
      chance(0.5) ? "#{array}.dup" : "#{array}.reshape(#{array.shape.reverse.join(", ")}).transpose"
    end

    def ordered(shape, depth)
      array = expression(shape, depth)
      "#{array}.#{pick(%w[cumsum sort])}(axis: #{between(0, array.shape.size - 1)})"
    end

    # One pending value, read through two layouts.
    def shared(shape, depth)
      array = expression(shape, depth)
      other = pick(["t", "t.reverse", "t.reverse(0)", "t.max(axis: 0, keepdims: true)"])
      "#{array}.then { |t| t #{pick(%w[+ - *])} #{other} }"
    end

    def condition(shape, depth = between(0, 1))
      bits = variables.select(&:bit?)
      return fitted(pick(bits), shape) if bits.any? && chance(0.3)
      if chance(0.15)
        return term("(#{condition(shape, 0)} #{pick(%w[& | ^])} #{pick(["", "~"])}#{condition(shape, 0)})")
      end

      comparison(expression(shape, depth), shape)
    end

    def comparison(left, shape)
      right = chance(0.3) ? operand(shape, 0) : pick(left.value.values.select(&:finite?))
      term(chance(0.25) ? "#{left}.#{pick(%w[eq ne])}(#{right})" : "(#{left} #{pick(%w[< <= > >=])} #{right})")
    end

    def mask_for(array)
      mask = chance(0.5) ? comparison(numeric(array), array.shape) : condition(array.shape)
      mask.shape == array.shape ? mask : fitted(mask, array.shape, exact: true)
    end

    def random_axes(array)
      rank = array.shape.size
      chance(0.7) ? [between(-rank, rank - 1)] : shuffled(rank).first(between(1, rank))
    end

    def reduction(array, axes, keepdims: false)
      options = "axis: #{axes.one? ? axes.first : axes}#{", keepdims: true" if keepdims}"
      return term("#{array}.count_true(#{options})") if array.bit?
      return term("#{array}.#{pick(%w[argmin argmax])}(#{options})") if axes.one? && !keepdims && chance(0.15)
      return term("#{array}.mulsum(#{fitted(array, array.shape, exact: true)}, #{options})") if chance(0.08)

      term("#{array}.#{pick(%w[sum sum sum min max max mean mean stddev rms])}(#{options})")
    end

    def exact(result)
      result = term("(#{result} * 8 + 0.37).floor") if result.value.is_a?(Model::Estimate)
      result.value.is_a?(Model::NArray) ? result : raise(Model::Unspecified)
    end
  end
end
