# frozen_string_literal: true

module Fuzz
  # Draws receivers and arguments as Ruby source, so that a failure can be pasted into irb.
  class Values
    TYPES = %w[Bit Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64 HFloat BFloat SFloat DFloat SComplex DComplex
               RObject].freeze
    USUAL_TYPES = %w[Bit Int32 SFloat DFloat DFloat DComplex].freeze
    MAKERS = ["[1, 0, 1]", "[[1, 0, 1], [0, 1, 1]]", "[[1, 0], [1, 1]]", "[1]", "[]", "[[]]", ".cast(1)", ".new(2, 3)",
              ".allocate", ".ones(2, 3, 2)", ".ones(3, 1)", ".zeros(0, 3)", ".zeros(3, 0, 2)", ".ones(1100)",
              ".ones([1] * 62)", ".ones([2] * 6)", ".ones(3).tap(&:free)"].freeze
    ODD_ARRAYS = ["Int64[-2**63, 2**63 - 1, -1]", "UInt64[2**64 - 1, 0, 2**63]", "Int8[-128, -1, 0]", "Int32[2, -1, 2]",
                  "Int32[[0, 1], [1, 0]]", "Int32[2**31 - 1]", "DFloat[Float::NAN, -Float::INFINITY, -0.0]",
                  "SFloat[3e38, 1e-45, Float::NAN]", "DComplex[Complex(Float::NAN, 1e308), 0]", "RObject[nil, 'a', :b]",
                  "DFloat.zeros(0, 2**40)", "Int32.zeros(2**40, 0)", "Bit.zeros(0, 2**61)", "DFloat.new(2**40)",
                  "DFloat.zeros(2**23, 0)", "RObject.new(0, 2**31)", "Int32.zeros(2**12, 2**11, 0)",
                  "DFloat.new(130, 140).seq", "Record.new(3).fill([1, [2, 3]])", "Record.new(2, 2)"].freeze
    VIEWS = %w[.transpose .reverse .flatten .inplace .freeze .view .diagonal .expand_dims(0) .swap_byte [0..0]
               [[0,0,-1]] [false,(0..)%2] [:sum,false] .then{_1[_1.eq(1)]} .then{_1*_1}
               .sum(axis:0,keepdims:true)].freeze
    SMALL = %w[0 0 1 1 1 2 2 3 6 -1 -1 -2 -3 true].freeze
    # rubocop:disable Lint/PercentStringArray -- each word is Ruby source
    SCALARS = %w[62 63 64 255 -129 2**31 -2**31 2**32+1 2**40 2**61 2**62 2**63-1 2**63 -2**63 2**64-1 2**64 -10**400
                 0.0 -0.0 0.5 -1.5 2.0 1e19 1e308 5e-324 Float::NAN Float::INFINITY -Float::INFINITY 1r/3 2i
                 1e308+1e308i 1e-9
                 nil true false :new :sum :rest :* :- :all :reverse :cpu :cuda :off :a "" "a" "1" "%s%n" "%d" "\xff"
                 "\0"*48 "1,2;3" "a".encode("UTF-16LE") Object.new BasicObject.new {} {1=>2} proc{} DFloat Int8 NArray
                 RObject Record Integer Comparable].freeze
    RANGES = %w[0..1 1..0 0...0 0..-1 -9..9 (0..) (..1) (nil..nil) 0..2**62 -2**63..2**63 0.5..2.5 0..Float::INFINITY
                "a".."c" (0..2)%2 (2..0)%-1 (0..)%2**62 (0..1)%-2**63 (0..1)%0.5 (0..1)%Float::NAN 1.step 3.times
                (0.0..1)%1e-300 [1].cycle].freeze
    # rubocop:enable Lint/PercentStringArray
    LISTS = %w[[] [[]] [0] [0,1] [1,0] [2,3] [[1,2],[3]] [[0,1],[1,0]] [1]*63 [0]*1000 Fuzz.cycle Fuzz.nest(63)
               Fuzz.nest(20_000) Fuzz.doubling(60)].freeze
    HOSTILE = %w[free fill(1) freeze reshape!(-1) send(:initialize,1) send(:initialize,9,9)].freeze
    BLOCKS = ["x", "1", "nil", "[1, 2]", "2**70", "raise 'no'", "throw :out", "receiver", "int8 :a; dfloat :b, [2**62]",
              *HOSTILE.map { "receiver.#{_1}; 1" }].freeze
    TEXT = ["1", "-2.5", "1e999", "9" * 400, "3i", "1r", "0x1f", "1/0", "nan", "nil", "true", " ", " ", ",", ";", "\n",
            "\n\n", "[", "]", "(", "#", "-", "e", ".", "_", "\0", "\xff", "é", "exit", "1+"].freeze

    def initialize(random)
      @random = random
    end

    def pick(choices) = choices.sample(random: @random)

    def chance?(probability) = @random.rand < probability

    def several(most, &) = Array.new(@random.rand(0..most), &)

    def type = pick(chance?(0.5) ? USUAL_TYPES : TYPES)

    def array(type = self.type)
      stored = chance?(0.2) ? pick(ODD_ARRAYS) : type + pick(MAKERS)
      chance?(0.35) ? stored + pick(VIEWS) : stored
    end

    def any
      case @random.rand(100)
      when 0...30 then pick(SMALL)
      when 30...52 then pick(SCALARS)
      when 52...60 then pick(RANGES)
      when 60...66 then pick(LISTS)
      when 66...74 then list { any }
      when 74...77 then "Fuzz::Impostor.new { receiver.#{pick(HOSTILE)} }"
      else array
      end
    end

    # It gives up after many turns, since an empty array may have 2**40 rows.
    def block = "(turns = 0; proc { |x| throw :out if (turns += 1) > 2000; #{pick(BLOCKS)} })"

    def shape = list { pick(chance?(0.85) ? %w[0 1 2 3] : SCALARS) }

    def bytes = @random.bytes(pick([0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 48, 72, 144])).dump

    def text = several(12) { pick(TEXT) }.join.dump

    # What marshal_dump gives, with any part of it wrong.
    def dump = "[#{["1", shape, pick(%w[0 1 2 3]), bytes].map { chance?(0.15) ? any : _1 }.join(", ")}]"

    def damaged_stream = "Fuzz.damage(Marshal.dump(#{type}[[1, 0], [0, 1]]), #{@random.rand(1 << 30)})"

    private

    def list(&) = "[#{several(3, &).join(", ")}]"
  end
end
