#include "bench/input/text_file.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <unistd.h>

#include <algorithm>

#include "base/open_file.h"
#include "bench/input/line_reader.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace floorline::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

std::vector<TextInput> inputs_at(const std::string& path, const Strings& columns = {}) {
  std::vector<TextInput> inputs;
  const auto reader = open_text_file(path, columns);
  while (const auto input = reader->next()) inputs.push_back(*input);
  return inputs;
}

// Each input as "text+pair=label", less the parts that it lacks.
Strings read(std::string_view name, std::string_view contents, const Strings& columns = {}) {
  const ScratchFolder folder;
  Strings found;
  for (const TextInput& input : inputs_at(folder.write(name, contents), columns)) {
    found.push_back(input.text + (input.pair ? "+" + *input.pair : "") + (input.label ? "=" + *input.label : ""));
  }
  return found;
}

TEST(TextFile, KeepsEveryLineAsItIs) {
  EXPECT_THAT(read("a.txt", " one \n\n\"two\",\t2\na\0b\n"s), ElementsAre(" one ", "", "\"two\",\t2", "a\0b"s));
  EXPECT_THAT(read("a.txt", "\uFEFFone\r\n\r\ntwo\rthree"), ElementsAre("one", "", "two", "three"));
  EXPECT_THAT(read("a.txt", "\uFEFF"), ElementsAre());
}

TEST(TextFile, ReadsStandardInput) {
  const ScratchFolder folder;
  const OpenFile file(folder.write("input", "one\n"), O_RDONLY);
  const int saved = dup(STDIN_FILENO);
  ASSERT_EQ(dup2(file.descriptor(), STDIN_FILENO), STDIN_FILENO);
  const std::vector<TextInput> inputs = inputs_at("-");
  dup2(saved, STDIN_FILENO);
  close(saved);
  std::clearerr(stdin);
  ASSERT_EQ(inputs.size(), 1);
  EXPECT_EQ(inputs[0].text, "one");
  EXPECT_EQ(inputs[0].origin, "stdin:1");
}

TEST(TextFile, HandsOutInputsBeforeItReadsTheRest) {
  const ScratchFolder folder;
  const auto reader = open_text_file(
      folder.write("a.csv", "Title\n\ntext,label\n\"a\nb\",1\nc,0\n" + std::string(99, '\n') + "\xFF"), {});
  EXPECT_THAT(reader->next()->origin, EndsWith("a.csv:4"));
  EXPECT_THAT(reader->next()->origin, EndsWith("a.csv:6"));
  EXPECT_THAT(error_of([&] { reader->next(); }), HasSubstr("a.csv:106: expected UTF-8"));
}

TEST(TextFile, ReadsATableHoweverItWasSaved) {
  const std::pair<const char*, const char*> files[] = {
      {"clean.csv", "id,text,label\n1,\"a, b\",1\n2,c,0\n"},
      {"WINDOWS.CSV", "\uFEFF ID ,Text\u00A0,LABEL\r\n1,\"a, b\",1\r\n2,c,0"},
      {"old-mac.csv", "text,label\r\"a, b\",1\rc,0\r"},
      {"semicolons.csv", "\"text\";\"label\"\na, b;1\nc;0\n"},
      {"stated.csv", "sep=:\ntext:label\na, b:1\nc:0\n"},
      {"tabs.csv", "text\tlabel\na, b\t1\nc\t0\n"},
      {"commas.tsv", "text,label\n\"a, b\",1\nc,0\n"},
      {"title.csv", "Film reviews,\ntext,label\n\"a, b\",1\nc,0\n"},
      {"title-as-a-column.csv", "Label\ntext,label\n\"a, b\",1\nc,0\n"},
      {"notes.csv", "Source,shop\nExported,May\n,\ntext,label\n\"a, b\",1\nc,0\n"},
      {"empty-rows.csv", "\ntext,label\n\n\"a, b\",1\n , \n\"\",\"\"\nc,0\n\n"},
      {"trailing-separators.csv", "text,label\n\"a, b\",1,\nc,0,,\n"},
      {"spaced.csv", "id, text, label\n1, \"a, b\", 1\n2, c, 0\n"},
      {"pandas.csv", ",review_id,review,label\n0,7,\"a, b\",1\n1,8,c,0\n"},
      {"records.jsonl", "{\"text\": \"a, b\", \"label\": 1}\n{\"label\": \"0\", \"text\": \"c\", \"note\": []}\n"},
      {"windows.NDJSON", "\uFEFF{\"Review\": \"a, b\", \"Label\": 1}\r\n\r\n{\"review\": \"c\", \"label\": 0}"},
  };
  for (const auto& [name, contents] : files) EXPECT_THAT(read(name, contents), ElementsAre("a, b=1", "c=0")) << name;
}

TEST(TextFile, ReadsAJsonArray) {
  for (const char* texts : {R"(["a", "NaN"])", "\n[\n  \"a\",\n\n  \"NaN\"\n]\n", R"([["a"],["NaN"]])",
                            "[[\"a\"]\n,[\"NaN\"]\n]", "[\"a\"]\n[\"NaN\"]"})
    EXPECT_THAT(read("a.json", texts), ElementsAre("a", "NaN")) << texts;
  for (const char* name : {"a.json", "a.jsonl"}) {
    EXPECT_THAT(read(name, R"([["a", "b"], ["c", "d"]])"), ElementsAre("a+b", "c+d"));
    EXPECT_THAT(read(name, "[\"a\", \"b\"]\n\n[\"c\", \"d\"]\n"), ElementsAre("a+b", "c+d"));
    EXPECT_THAT(read(name, R"([{"text": "a", "label": 1, "x": -Infinity}, {"text": "b", "label": NaN}])"),
                ElementsAre("a=1", "b"));
    EXPECT_THAT(read(name, "[]"), ElementsAre());
  }
}

TEST(TextFile, KeepsWhatCellsHold) {
  EXPECT_THAT(read("a.csv", "text,label\n a ,\n5\" nail\n\"x\r\n\r\n\"\"y\"\"\",1\n,0\n"),
              ElementsAre(" a ", "5\" nail", "x\n\n\"y\"=1", "=0"));
  EXPECT_THAT(read("a.csv", "text\na, b\n\"\"\n\n\"c, d\"\n"), ElementsAre("a, b", "", "c, d"));
  EXPECT_THAT(read("a.csv", "text\n\"text, label\"\ntext\n\nclass\n"), ElementsAre("text, label", "text", "class"));
  EXPECT_THAT(read("a.jsonl", R"("caf\u00e9\n")"), ElementsAre("café\n"));
}

TEST(TextFile, TellsQuotesInTabSeparatedTextFromQuoting) {
  EXPECT_THAT(read("a.tsv", "sentence\tlabel\n\"No,\" he said \t0\n\"Open\t1\nshut\"\t1\n\"never shut\t0\n"),
              ElementsAre("\"No,\" he said =0", "\"Open=1", "shut\"=1", "\"never shut=0"));
  EXPECT_THAT(read("a.tsv", "sentence1\tsentence2\n\"a\tb\"\n"), ElementsAre("\"a+b\""));
  EXPECT_THAT(read("a.tsv", "label\ttext\n1\t\"a\nb\"\n0\t\"c\t\"\"d\"\"\"\n"), ElementsAre("a\nb=1", "c\t\"d\"=0"));
}

TEST(TextFile, FindsPairs) {
  for (const std::string header : {"text_pair,text", "sentence2,sentence1", "context,question", "hypothesis,premise",
                                   "sentence,question", "question2,question1"}) {
    EXPECT_THAT(read("a.csv", header + ",genre\nb,a,c\n"), ElementsAre("a+b")) << header;
  }
}

TEST(TextFile, ReadsTheColumnsThatAreNamed) {
  EXPECT_THAT(read("a.csv", "text,Été,body\n1,2,3\n", {"body", " été"}), ElementsAre("3+2"));
  EXPECT_THAT(read("a.txt", "title\tbody\n1\t2\n", {"body"}), ElementsAre("2"));
  EXPECT_THAT(read("a.jsonl", R"({"text": "1", "q": "2", "Q": "3"})", {"Q", "q"}), ElementsAre("3+2"));
}

TEST(TextFile, RefusesWithTheCause) {
  const struct {
    std::string name, contents, message;
    Strings columns;
  } cases[] = {
      {"a.txt", "ok\ncaf\xE9\n", "a.txt:2: expected UTF-8, found 0xE9 at byte 4"},
      {"a.csv", "\xFF\xFEt\0e\0"s, "found UTF-16"},
      {"a.txt", "\0h\0i\0\n"s, "found UTF-16"},
      {"a.txt", "\n" + std::string(LineReader::kMostLineBytes + 1, 'a'), "a.txt:2: the line is longer than the limit"},
      {"a.csv", "\n", "expected a header"},
      {"a.csv", "good film,1\nbad film,0\n", "If that row is data, add a header"},
      {"a.csv", "good film\ntext\nbad film\n", R"(found "good film")"},
      {"a.csv", "Text\ntext,label\na,1\n", "a.csv:1: cannot tell whether this row is the header, or a title"},
      {"a.csv", "text,,\n,,\nid,text,label\n7,a,1\n", "a.csv:3. Delete it if it is a title"},
      {"a.csv", "Sentence\nFrom May\nreview;label\na;1\n", "a.csv:3. Delete it if it is a title"},
      {"a.csv", "text\ntext,sentence\na,b\n", "a.csv:2. Delete it if it is a title"},
      {"a.tsv", "body\nkind\tbody\nx\ta\n", "a.tsv:2. Delete it if it is a title", {"body"}},
      {"a.csv", "review,kind\nfine,text\n", R"(found "review", "kind". Name it with --column)"},
      {"a.csv", "Title\ntitle;body;label\n",
       R"(a.csv:2: cannot tell which column holds the text, found "title", "body")"},
      {"a.csv", "text,sentence\na,b\n", "cannot tell which column"},
      {"a.csv", "text,premise,hypothesis\na,b,c\n", "cannot tell which column"},
      {"a.csv", "text,text\na,b\n", R"(expected one column named "text")", {"text"}},
      {"a.csv", "text,label\na,1\n", R"(one column named "body", found "text", "label")", {"text", "body"}},
      {"a.csv", "a,b,c\n", "--column: expected one name, or two", {"a", "b", "c"}},
      {"a.csv", "text,label\na, b,1\n", "a.csv:2: expected as many cells as the header's 2, found 3"},
      {"a.csv", "id,text\n1,a\n2\n", R"(a.csv:3: expected 2 cells as in the header, found 1, with none for "text")"},
      {"a.csv", "text,label\n\"cut off,1\nb,0\n", "a.csv:2: a quoted cell is not closed"},
      {"a.csv", "text,label\n\"No\" he said,1\n\"b\",0\n", "a.csv:2: a quoted cell"},
      {"a.jsonl", "\"a\"\n{\"text\": \"b", "a.jsonl:2: not valid JSON"},
      {"a.jsonl", "{\"text\": \"a\"}\n{\"sentence\": \"b\"}", R"(a.jsonl:2: expected one column named "text")"},
      {"a.jsonl", R"({"text": null})", R"("text": expected a string, found null)"},
      {"a.jsonl", R"({"text": "a", "text": "b"})", "appears twice"},
      {"a.jsonl", "7", "expected an object, a string or a pair of strings, found 7"},
      {"a.jsonl", R"("a")", R"(expected an object with the key "body")", {"body"}},
      {"a.jsonl", R"({"text": NaN})", R"("text": expected a string, found NaN)"},
      {"a.jsonl", R"(["a", "b"])", "cannot tell whether this is two texts or one pair"},
      {"a.json", "{\n\"text\": []\n}", "Save the records in a list"},
      {"a.json", "\n[\n\"a\",\n]", "a.json: not valid JSON: parse error at line 4"},
      {"a.json", R"(["a", NaN])", "a.json: record 2: expected an object, a string or a pair of strings, found NaN"},
      {"a.json", R"([["a", "b", "c"]])", "a.json: record 1: expected an object, a string or a pair"},
      {"a.json", R"([{"text": "a"}, {"text": "a", "text": "b"}])", "appears twice"},
  };
  for (const auto& c : cases) EXPECT_THAT(error_of([&] { read(c.name, c.contents, c.columns); }), HasSubstr(c.message));

  const ScratchFolder folder;
  EXPECT_THAT(error_of([&] { inputs_at(folder.path() / "absent.txt"); }), HasSubstr("absent.txt: cannot open"));
  EXPECT_THAT(error_of([&] { inputs_at(folder.path()); }), HasSubstr("cannot read"));
}

TEST(TextFile, ReadsAllOfSst2) {
  const auto path = public_data("sst2/dev.tsv");
  if (!path) GTEST_SKIP() << "FLOORLINE_TEST_DATA does not name the public test data";
  const std::vector<TextInput> inputs = inputs_at(*path);
  EXPECT_EQ(inputs.size(), 872);
  EXPECT_EQ(std::ranges::count(inputs, "1", &TextInput::label), 444);
  for (const TextInput& input : inputs) EXPECT_THAT(input.text, EndsWith(" "));
}

TEST(TextFileProperty, QuotedCellsComeBackWhole) {
  const auto texts = rc::gen::container<Strings>(rc::gen::container<std::string>(rc::gen::elementOf("a \",;\n"s)));
  EXPECT_TRUE(rc::check([&] {
    const std::string separator = *rc::gen::elementOf(Strings{",", ";", "\t"});
    const Strings expected = *rc::gen::scale(0.2, texts);
    std::string contents = "id" + separator + "text\n";
    for (const std::string& text : expected) {
      contents += "1" + separator + '"';
      for (const char letter : text) contents.append(letter == '"' ? 2 : 1, letter);
      contents += "\"\n";
    }
    RC_ASSERT(read("a.csv", contents) == expected);
  }));
}

}  // namespace
}  // namespace floorline::test
