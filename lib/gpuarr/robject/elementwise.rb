# frozen_string_literal: true

module Gpuarr
  class RObject < NArray
    class << self
      # The larger of each pair. A NaN loses, unless +nan+ is set.
      # @param left [Object]
      # @param right [Object]
      # @param nan [Boolean]
      # @return [RObject]
      # @example
      #   RObject.maximum(%w[a z], "m").to_a # => ["m", "z"]
      def maximum(left, right, nan: false) = cast(left).__send__(:__pick, right, :>, nan)

      # The smaller of each pair. A NaN loses, unless +nan+ is set.
      # @param (see maximum)
      # @return [RObject]
      # @example
      #   RObject.minimum(%w[a z], "m").to_a # => ["a", "m"]
      def minimum(left, right, nan: false) = cast(left).__send__(:__pick, right, :<, nan)
    end

    # @!method +(other)
    #   Applies the objects' own operator to each pair, with broadcasting; so do <tt>- * / % ** & | ^ << >></tt>.
    #   @param other [Object]
    #   @return [RObject]
    #   @example
    #     (RObject["a", "b"] + "!").to_a # => ["a!", "b!"]
    # @!method -(other)
    #   See {#+}.
    # @!method *(other)
    #   See {#+}.
    # @!method /(other)
    #   See {#+}.
    # @!method %(other)
    #   See {#+}.
    # @!method **(other)
    #   See {#+}.
    # @!method &(other)
    #   See {#+}.
    # @!method |(other)
    #   See {#+}.
    # @!method ^(other)
    #   See {#+}.
    # @!method <<(other)
    #   See {#+}.
    # @!method >>(other)
    #   See {#+}.
    Loops::ARITHMETIC.each do |operator|
      define_method(operator) do |other|
        operands = [self, RObject.cast(other)]
        __deliver(*__operate(operator, operands), operands)
      end
    end
    alias pow **

    # @!method eq(other)
    #   Compares each pair by the objects' own operator; so do +ne+, +gt+, +ge+, +lt+, +le+ and their symbols.
    #   @param other [Object]
    #   @return [Bit]
    #   @example
    #     RObject[:a, :b].eq(:b).to_a # => [0, 1]
    # @!method ne(other)
    #   See {#eq}.
    # @!method gt(other)
    #   See {#eq}.
    # @!method ge(other)
    #   See {#eq}.
    # @!method lt(other)
    #   See {#eq}.
    # @!method le(other)
    #   See {#eq}.
    { eq: :==, ne: :!=, gt: :>, ge: :>=, lt: :<, le: :<= }.each do |name, operator|
      define_method(name) { |other| __bits(*__operate(operator, [self, RObject.cast(other)])) }
    end
    alias > gt
    alias >= ge
    alias < lt
    alias <= le

    # @!method abs
    #   Calls the method on each object; so do <tt>-@ ~ floor ceil round</tt>, and +trunc+ (+truncate+).
    #   @return [RObject]
    #   @example
    #     RObject[-1r, 2].abs.to_a # => [1r, 2]
    # @!method -@
    #   See {#abs}.
    # @!method ~
    #   See {#abs}.
    # @!method floor
    #   See {#abs}.
    # @!method ceil
    #   See {#abs}.
    # @!method round
    #   See {#abs}.
    %i[abs -@ ~ floor ceil round].each { |name| define_method(name) { __apply(&name) } }

    # (see #abs)
    def trunc = __apply(&:truncate)

    # Each object's +reciprocal+ if it has one, or else 1 divided by it, exactly.
    # @return [RObject]
    # @example
    #   RObject[4, 0.5].reciprocal.to_a # => [1/4r, 2.0]
    def reciprocal = __apply { |object| object.respond_to?(:reciprocal) ? object.reciprocal : 1.quo(object) }

    # Multiplies each object by itself.
    # @return [RObject]
    # @example
    #   RObject[1/2r].square.to_a # => [1/4r]
    def square = __apply { |object| object * object }

    # Compares each object with 0.
    # @return [RObject] of -1, 0 and 1
    # @example
    #   RObject[-2r, 0, 7.5].sign.to_a # => [-1, 0, 1]
    def sign = __apply { |object| object <=> 0 }

    # A view: objects count as real, even Complex ones.
    # @return [RObject]
    # @example
    #   RObject[1, 2].conj.to_a # => [1, 2]
    def conj = view
    alias conjugate conj
    alias im conj

    # The quotients and remainders, by the objects' own +divmod+.
    # @param other [Object]
    # @return [Array(RObject, RObject)]
    # @example
    #   RObject[-7].divmod(2).map(&:to_a) # => [[-4], [1]]
    def divmod(other)
      operands = [self, RObject.cast(other)]
      lengths, pairs = __broadcast(operands) { |left, right| left.divmod(right) }
      [__deliver(lengths, pairs.map(&:first), operands), __deliver(lengths, pairs.map(&:last), [])]
    end

    # Whether each pair is equal within rounding, as Floats.
    # @param other [Object]
    # @return [Bit]
    # @example
    #   RObject[0.1 + 0.2].nearly_eq(3/10r).to_a # => [1]
    def nearly_eq(other) = DFloat.cast(self).nearly_eq(DFloat.cast(RObject.cast(other)))
    alias close_to nearly_eq

    # @!method isnan
    #   Tests each object; so do +isinf+, +isposinf+, +isneginf+ and +isfinite+. An object that cannot say is 0.
    #   @return [Bit]
    #   @example
    #     RObject[Float::NAN, 1, :a].isnan.to_a # => [1, 0, 0]
    # @!method isinf
    #   See {#isnan}.
    # @!method isposinf
    #   See {#isnan}.
    # @!method isneginf
    #   See {#isnan}.
    # @!method isfinite
    #   See {#isnan}.
    { isnan: [:nan?, true], isfinite: [:finite?, true], isinf: [:infinite?, 1, -1],
      isposinf: [:infinite?, 1], isneginf: [:infinite?, -1] }.each do |name, (question, *answers)|
      define_method(name) do
        flags = __elements.map! { |x| x.respond_to?(question) && answers.include?(x.public_send(question)) ? 1 : 0 }
        __bits(shape, flags)
      end
    end

    # Limits each object to an interval.
    # @param min [Object, nil]
    # @param max [Object, nil]
    # @return [RObject]
    # @example
    #   RObject[1, 5, 9].clip(2, 15/2r).to_a # => [2, 5, 15/2r]
    def clip(min, max)
      raise ArgumentError, "clip needs a minimum, a maximum or both" if min.nil? && max.nil?

      __combine(min, max) do |object, low, high|
        raise OperationError, "clip: the minimum #{low} is above the maximum #{high}" if low && high && low > high
        next low if low && object < low

        high && object > high ? high : object
      end
    end

    # Evaluates a polynomial at each object.
    # @param coefficients [Array<Object>] the constant term first
    # @return [RObject, Object] the object itself if the result has no axes
    # @example
    #   RObject[1/2r, 2].poly(1, 0, 4).to_a # => [2r, 17]
    def poly(*coefficients)
      return dup.extract if coefficients.empty?

      operands = [self, *coefficients.reverse.map { |coefficient| RObject.cast(coefficient) }]
      __deliver(*__broadcast(operands) { |x, *terms| terms.reduce { |total, term| (x * total) + term } }, []).extract
    end

    protected

    def __combine(*others, &)
      operands = [self, *others.map { |other| RObject.cast(other) }]
      __deliver(*__broadcast(operands, &), operands)
    end

    private

    def __apply(&) = __deliver(shape, __elements.map(&), [self])

    def __bits(lengths, values) = lengths.empty? ? Bit.cast(values.first) : Bit.cast(values).reshape!(*lengths)

    # As {#broadcast}, with an operator of the objects for the block.
    def __operate(operator, operands)
      lengths = __common_shape(operands)
      [lengths, Loops.pairs!(operator, __spread(lengths), operands.last.__spread(lengths))]
    end

    # The shape that the operands broadcast to, and the block's result for each of its elements.
    def __broadcast(operands)
      lengths = __common_shape(operands)
      columns = operands.map { |array| array.__spread(lengths) }
      return [lengths, columns.transpose.map { |row| yield(*row) }] unless columns.size == 2

      left, right = columns
      [lengths, Array.new(left.size) { |index| yield left[index], right[index] }]
    end

    def __common_shape(operands)
      operands.map(&:shape).reduce do |common, lengths|
        next common if lengths == common || lengths.empty?

        common.empty? ? lengths : (Bit.zeros(common) & Bit.zeros(lengths)).shape
      end
    end

    def __pick(other, comparison, nan)
      __combine(other) { |*pair| pair[__extreme(pair, comparison, nan)] }
    end
  end
end
