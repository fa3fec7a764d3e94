# frozen_string_literal: true

module Gpuarr
  RSpec.describe NArray, ".parse" do
    {
      "CRLF" => "1 2\r\n3 4\r\n", "CR" => "1 2\r3 4", "a byte order mark" => "\uFEFF1 2\n3 4",
      "bytes" => "\uFEFF1 2\n3 4".b, "UTF-16" => "\uFEFF1 2\n3 4".encode("UTF-16LE"),
      "outer blank lines" => "\n \n1 2\n3 4\n\n\t\n", "tabs and spaces" => " 1\t2 \t\n\t3  4  ",
      "no-break spaces" => "1\u00A02\n3 4", "semicolons at line ends" => "1 2;\n3 4;",
      "quotes" => %("1" "2"\n"3" "4"), "doubled CRs" => "1 2\r\r\n3 4\r\r\n", "NumPy's floats" => "1. 2.e0\n3. 4."
    }.each do |kind, text|
      it("reads text with #{kind}") { expect(DFloat.parse(text).to_a).to eq([[1, 2], [3, 4]]) }
    end

    it "parts matrices at blank lines, whatever they hold" do
      expect(NArray.parse("1 2\r\n \r\n\r\n3 4").to_a).to eq([[[1, 2]], [[3, 4]]])
    end

    it "reads what is not finite, and a typeset minus" do
      expect(DFloat.parse("NaN -inf Infinity \u22122").to_a)
        .to match([[be_nan, -Float::INFINITY, Float::INFINITY, -2]])
    end

    it "names the line and the token that it cannot read" do
      expect { DFloat.parse("1e5 2\r\n\r\n3 e5") }.to raise_error(ArgumentError, /\Aline 3: cannot read "e5"/)
      expect { DFloat.parse("1\n2\xFF") }.to raise_error(ArgumentError, /\Aline 2: cannot read "2/)
      expect { DFloat.parse("1,5") }.to raise_error(ArgumentError, /split1d: ","/)
    end

    it "refuses to pad a short row or matrix" do
      expect { DFloat.parse("1 2\n1 2\n1") }
        .to raise_error(ArgumentError, /\Aline 3: expected 2 values as in the first row/)
      expect { DFloat.parse("1\n2\n\n3") }.to raise_error(ArgumentError, /\Aline 4: .*blank line/)
    end

    it "does not take a spreadsheet's semicolons for the ends of rows" do
      expect { DFloat.parse("1;2\n3;4") }.to raise_error(ArgumentError, /split1d: ";", split2d: "\\n"/)
      expect(DFloat.parse("1;2\n3;4", split1d: ";", split2d: "\n").to_a).to eq([[1, 2], [3, 4]])
      expect(DFloat.parse("1; 2; 3").shape).to eq([3, 1])
    end

    { "a comma" => [",", ",", " , "], "a Regexp" => [/\s*,\s*/, ",", ", "], "a tab" => ["\t", "\t", " \t"],
      "the default" => [" ", "\t", "\t "], "Numo's default" => [/\s+/, "\t"] }.each do |kind, (split1d, *marks)|
      { "1,,3\n4,5," => 1, "1,,3\n4,,6" => 1, "1,2,3\n,5,6" => 2, ",2,3\n4,5," => 1, "1,2,3\n4,5," => 2,
        "1,2,\n4,5,6" => 1, "1,2\n,\n3,4" => 2, "1,2\n1,2\n1,\"\"" => 3 }.each do |text, line|
        it "refuses the empty cell in #{text.inspect}, with #{kind} as the separator" do
          marks.each do |mark|
            expect { DFloat.parse(text.gsub(",", mark), split1d:) }
              .to raise_error(ArgumentError, /\Aline #{line}: a cell is empty/)
          end
        end
      end

      it "passes over empty cells around the table, with #{kind} as the separator" do
        text = ",,\n1,2,\n3,4\n,,\n".gsub(",", marks.first)
        expect(DFloat.parse(text, split1d:).to_a).to eq([[1, 2], [3, 4]])
      end
    end

    it "finds an empty cell though the separator takes any run of commas and spaces" do
      expect { DFloat.parse("1 2 3\n4, , 6", split1d: /[,\s]+/) }.to raise_error(ArgumentError, /\Aline 2: .*empty/)
      expect(DFloat.parse(" 1, 2\n3  4,", split1d: /[,\s]+/).to_a).to eq([[1, 2], [3, 4]])
    end

    it "reads tabs that indent, and those that align once it is told" do
      expect(DFloat.parse("\n\t\t1\t2\n\t\t\n\t\t3\t4\n\t").to_a).to eq([[[1, 2]], [[3, 4]]])
      expect { DFloat.parse("1\t\t2") }.to raise_error(ArgumentError, %r{split1d: /\[ \\t\]\+/})
      expect(DFloat.parse("1\t\t2\n\t3\t4", split1d: /[ \t]+/).to_a).to eq([[1, 2], [3, 4]])
    end

    it "refuses decimal commas, whatever the separator" do
      [{}, { split1d: "," }, { split1d: ";", split2d: "\n" }].each do |options|
        expect { DFloat.parse("1,5;2,5\n3,5;4,5\n", **options) }.to raise_error(ArgumentError, /\Aline 1: .*comma/)
      end
      expect(Int8.parse("1,2;3,4\n\n5,6;7,8", split1d: ",").to_a).to eq([[[1, 2], [3, 4]], [[5, 6], [7, 8]]])
    end

    ["\u00A0", "\u202F", "\u2009", "'"].each do |mark|
      it "joins digits grouped by #{mark.dump} where something else parts the values" do
        text = "1_234\t5\n-2_345_678.5\t6".tr("_", mark)
        expect([DFloat.parse(text), DFloat.parse(text.tr("\t", ","), split1d: ",")].map(&:to_a))
          .to all eq([[1234, 5], [-2_345_678.5, 6]])
      end
    end

    it "refuses groups of digits that might be values" do
      ["1 2 3\n1\u00A0234 5", "1\t2\t3\n1 234\t5", "\n1 234;5 678\n2 345;6 789"].each do |text|
        expect { DFloat.parse(text) }.to raise_error(ArgumentError, /\Aline 2: .*groups/)
      end
      expect { DFloat.parse("1 234,5", split1d: ",") }.to raise_error(ArgumentError, /"1 234".*groups/)
      expect { DFloat.parse('"1,234",5', split1d: ",") }.to raise_error(ArgumentError, /without commas/)
      expect(NArray.parse("1 234\n5 678").to_a).to eq([[1, 234], [5, 678]])
    end

    it "reads padded numbers as decimal" do
      expect(NArray.parse("007 -010 0130 0_10 0x10 0o10 0b10"))
        .to be_a(Int32).and eq(Int32[[7, -10, 130, 10, 16, 8, 2]])
      expect(NArray.parse("010 0.08 1e-08 08.5").to_a).to eq([[10, 0.08, 1e-8, 8.5]])
    end

    it "keeps every digit of an integer beside floats" do
      expect(Int64.parse("9007199254740993 1.0").to_a).to eq([[2**53 + 1, 1]])
    end

    it "reads the truth values of spreadsheets" do
      expect(NArray.parse("TRUE False true")).to be_a(Bit).and eq(Bit[[1, 0, 1]])
    end

    it "does not part the digits of UTF-16 that is taken for bytes" do
      expect { DFloat.parse("12 34".encode("UTF-16LE").b) }.to raise_error(ArgumentError, /\Aline 1: .*UTF-16/)
    end

    it "never evaluates" do
      ["raise", "1+1", "3/4", "exit!"].each { |text| expect { DFloat.parse(text) }.to raise_error(ArgumentError) }
    end
  end
end
