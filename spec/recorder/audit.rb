# frozen_string_literal: true

require_relative "audit/reference"
require_relative "oracle"

module Recorder
  # Catches Numo's own mistakes while a snippet runs. Every call is repeated on dense private copies
  # of its operands, which exposes view bugs and overlapping writes. Indexing, arithmetic and
  # reductions are also recomputed in plain Ruby.
  module Audit
    # These depend on layout, identity or flags by design, or have no repeatable result.
    SKIPPED = %i[allocate to_a shape size length total ndim rank inspect debug_info contiguous? fortran_contiguous?
                 free inplace inplace! inplace? not_inplace! out_of_place! rand rand_norm new_narray coerce_cast
                 marshal_dump marshal_load reshape! byte_swapped? host_order? little_endian? network_order? vacs_order?
                 swap_byte hton to_host to_network to_swapped to_vacs].freeze
    ITERATORS = %i[each each_with_index map map_with_index].freeze

    class << self
      attr_accessor :busy

      def install
        classes = XM.constants.map { XM.const_get(_1) }.uniq.grep(Class) - [XM::Struct]
        classes.each do |klass|
          wrap(klass, klass.public_instance_methods(false) - SKIPPED)
          wrap(klass.singleton_class, klass.singleton_methods(false) & %i[[] cast maximum minimum])
        end
        wrap(XM::NMath.singleton_class, %i[method_missing])
      end

      def watch
        @finding = nil
        result = yield
        @finding ? { "audit" => @finding } : result
      end

      def check(receiver, name, args)
        self.busy = true
        twin, twin_args = quietly { [dense(receiver), dense(args)] unless Reference.flagged?(receiver) }
        by_hand = quietly { Reference.result(receiver, name, args) }
        result = yield
        expected = twin && quietly { [twin.__send__(name, *twin_args), twin] }
        @finding ||= "#{name} differs on dense copies" if expected && quietly { differ?(expected, [result, receiver]) }
        @finding ||= "#{name} differs from plain Ruby" if by_hand && !close?(by_hand, Reference.flat(result))
        result
      ensure
        self.busy = false
      end

      def check_iterator(receiver, name)
        self.busy = true
        trails = [receiver, dense(receiver)].map do |array|
          seen = []
          result = array.view.out_of_place!.__send__(name) { |x, *index| x.tap { seen << [x, *index] } }
          [seen, result]
        end
        @finding ||= "#{name} differs on dense copies" if differ?(*trails)
      ensure
        self.busy = false
      end

      private

      def wrap(klass, names)
        klass.prepend(Module.new do
          names.each do |name|
            define_method(name) do |*args, &block|
              Audit.check_iterator(self, name) if block && !Audit.busy && ITERATORS.include?(name)
              Audit.busy || block ? super(*args, &block) : Audit.check(self, name, args) { super(*args) }
            end
            ruby2_keywords name
          end
        end)
      end

      def quietly
        yield
      rescue StandardError
        nil
      end

      def dense(value)
        return value.map { dense(_1) } if value.is_a?(Array)
        return value unless value.is_a?(XM::NArray) && value.size.positive?

        copy = value.class.cast(value.ndim.zero? ? Reference.flat(value).first : value.to_a)
        value.inplace? ? copy.inplace : copy
      end

      def differ?(one, other) = !Oracle.same?(Oracle.encode(one), Oracle.encode(other), 1e-6)

      def close?(want, got)
        want.size == got.size &&
          want.zip(got).all? { |w, g| w == g || w.to_s == g.to_s || Oracle.near?(w, g, 1e-5) }
      end
    end
  end
end
